#include "build_tools/cli/reports/size_report.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "build_tools/formats/demangle.h"
#include "build_tools/formats/elf_file.h"

namespace devbin {
namespace {

using PartSizes = std::map<std::string, uint64_t>;

// A cubin has several sections for each function, such as .text.gemm and .nv.info.gemm.
struct ElfSizes {
  PartSizes by_section;  // Without the function's name.
  PartSizes by_function;
};

ElfSizes measure_elf_image(std::string_view bytes) {
  const ElfFile elf(bytes);
  std::map<std::string_view, uint64_t> functions;
  for (const uint32_t table : {SHT_SYMTAB, SHT_DYNSYM}) {
    for (const ElfSymbol& symbol : elf.symbols(table)) {
      if (symbol.type() == STT_FUNC) functions[symbol.name] = symbol.entry.st_size;
    }
  }
  ElfSizes sizes;
  std::set<const char*> counted;  // Two sections of a cubin may cover the same bytes.
  for (const ElfSection& section : elf.sections()) {
    // A cubin's shared memory has a size, but no bytes in the file.
    if (!ElfFile::has_contents(section)) continue;
    const std::string_view contents = elf.contents(section);
    if (contents.empty() || !counted.insert(contents.data()).second) continue;
    size_t dot = section.name.find('.', 1);
    while (dot != std::string_view::npos && !functions.contains(section.name.substr(dot + 1))) {
      dot = section.name.find('.', dot + 1);
    }
    sizes.by_section[std::string(section.name.substr(0, dot))] += contents.size();
    if (dot != std::string_view::npos) {
      sizes.by_function[std::string(section.name.substr(dot + 1))] += contents.size();
    }
  }
  for (const auto& [name, size] : functions) sizes.by_function.try_emplace(std::string(name), size);
  return sizes;
}

PartSizes measure_sections(const DeviceImage& image) {
  const SharedBytes bytes = image.read_bytes();
  if (!elf_machine(bytes.view)) return {{concat('(', image.target.format, ')'), image.size}};
  return about(image.origin.file, [&] { return measure_elf_image(bytes.view).by_section; });
}

PartSizes measure_kernels(DeviceImage image) {
  image = examine(std::move(image));
  const SharedBytes bytes = image.read_bytes();
  PartSizes functions;
  if (elf_machine(bytes.view)) {
    functions = about(image.origin.file, [&] { return measure_elf_image(bytes.view).by_function; });
  }
  PartSizes sizes;
  for (const ImageKernel& kernel : image.kernels) {
    sizes[kernel.info.name] = functions[kernel.info.name] + kernel.text_size;
  }
  return sizes;
}

}  // namespace

void SizeReport::add(const DeviceImage& image, uint64_t stored_size) {
  PartSizes parts;
  std::string rest = key_ == Key::kKernel ? "(outside kernels)" : "(headers and padding)";
  try {
    if (key_ == Key::kModule) parts[qualified_module(image)] = image.size;
    if (key_ == Key::kSection) parts = measure_sections(image);
    if (key_ == Key::kKernel) parts = measure_kernels(image);
  } catch (const Failure& failure) {
    if (failure.fault() != Fault::kNoMatch) throw;
    rest = "(in missing side files)";
  }

  uint64_t size_left = image.size;
  uint64_t stored_left = stored_size;
  const auto count = [&](const std::string& name, uint64_t size) {
    size = std::min(size, size_left);
    const uint64_t stored = size == size_left ? stored_left : stored_left * size / size_left;
    SizeRow& row = rows_[name];
    ++row.images;
    row.size += size;
    row.stored_size += stored;
    size_left -= size;
    stored_left -= stored;
  };
  for (const auto& [name, size] : parts) count(name, size);
  if (size_left > 0) count(rest, size_left);
}

std::vector<SizeRow> SizeReport::rows() const {
  std::vector<SizeRow> rows;
  for (const auto& [name, sizes] : rows_) {
    SizeRow& row = rows.emplace_back(sizes);
    row.name = name;
    if (key_ != Key::kKernel) continue;
    if (const std::optional<Demangled> demangled = demangle(name)) row.cxx_name = demangled->name;
  }
  std::ranges::stable_sort(rows, std::greater(), [](const SizeRow& row) {
    return std::tuple(row.stored_size, row.size);
  });
  return rows;
}

}  // namespace devbin
