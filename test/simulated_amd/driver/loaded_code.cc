#include "test/simulated_amd/driver/loaded_code.h"

#include <elf.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <nlohmann/json.hpp>
#include <string_view>

namespace simulated_amd {
namespace {

constexpr uint64_t kPage = 4096;
constexpr uint32_t kMetadataNote = 32;

class LoadedElf {
 public:
  explicit LoadedElf(uint64_t base) : base_(base) {
    const Elf64_Ehdr& header = *at<Elf64_Ehdr>(0);
    segments_ = {at<Elf64_Phdr>(header.e_phoff), header.e_phnum};
    for (const auto* entry = at<Elf64_Dyn>(segment(PT_DYNAMIC).p_vaddr); entry->d_tag != DT_NULL;
         ++entry) {
      dynamic_[entry->d_tag] = entry->d_un.d_ptr;
    }
  }

  template <typename T>
  T* at(uint64_t address) const {
    return reinterpret_cast<T*>(base_ + address);
  }

  /// The linker writes the string table right after the symbols and their hash tables.
  std::span<const Elf64_Sym> symbols() const {
    uint64_t end = dynamic_.at(DT_STRTAB);
    for (const int64_t tag : {DT_HASH, DT_GNU_HASH}) {
      if (dynamic_.contains(tag)) end = std::min(end, dynamic_.at(tag));
    }
    const uint64_t start = dynamic_.at(DT_SYMTAB);
    return {at<Elf64_Sym>(start), (end - start) / sizeof(Elf64_Sym)};
  }

  const char* name(const Elf64_Sym& symbol) const {
    return at<char>(dynamic_.at(DT_STRTAB) + symbol.st_name);
  }

  /// A constant that holds an address is in a writable segment too, but only for the loader.
  bool is_writable(const Elf64_Sym& symbol) const {
    const auto lies_in = [&](uint32_t type, uint32_t flags) {
      return std::ranges::any_of(segments_, [&](const Elf64_Phdr& part) {
        return part.p_type == type && (part.p_flags & flags) == flags &&
               symbol.st_value - part.p_vaddr < part.p_memsz;
      });
    };
    return lies_in(PT_LOAD, PF_W) && !lies_in(PT_GNU_RELRO, 0);
  }

  /// There is one for each object that was linked in.
  std::vector<std::string_view> metadata_notes() const {
    const auto padded = [](uint32_t size) { return (size + 3) & ~3U; };
    const Elf64_Phdr& notes = segment(PT_NOTE);
    std::vector<std::string_view> found;
    for (uint64_t next = notes.p_vaddr; next < notes.p_vaddr + notes.p_filesz;) {
      const Elf64_Nhdr& note = *at<Elf64_Nhdr>(next);
      const uint64_t content = next + sizeof note + padded(note.n_namesz);
      if (note.n_type == kMetadataNote) found.emplace_back(at<char>(content), note.n_descsz);
      next = content + padded(note.n_descsz);
    }
    return found;
  }

 private:
  const Elf64_Phdr& segment(uint32_t type) const {
    return *std::ranges::find(segments_, type, &Elf64_Phdr::p_type);
  }

  uint64_t base_;
  std::span<const Elf64_Phdr> segments_;
  std::map<int64_t, uint64_t> dynamic_;
};

KernelMetadata parse_kernel(const nlohmann::json& kernel) {
  KernelMetadata metadata{.name = kernel.at(".name"),
                          .symbol = kernel.at(".symbol"),
                          .static_shared_bytes = kernel.at(".group_segment_fixed_size"),
                          .private_bytes = kernel.at(".private_segment_fixed_size"),
                          .has_dynamic_stack = kernel.value(".uses_dynamic_stack", false)};
  for (const nlohmann::json& argument : kernel.value(".args", nlohmann::json::array())) {
    metadata.arguments.push_back(
        {argument.at(".value_kind"), argument.at(".offset"), argument.at(".size")});
  }
  return metadata;
}

/// Kept by content, since ROCr loads new code at the addresses of old.
const std::vector<KernelMetadata>& kernels_of(const LoadedElf& elf) {
  static auto& parsed = *new std::map<std::vector<std::string>, std::vector<KernelMetadata>>;
  const std::vector<std::string_view> notes = elf.metadata_notes();
  const auto [entry, is_new] = parsed.try_emplace({notes.begin(), notes.end()});
  if (!is_new) return entry->second;
  for (const std::string_view note : notes) {
    const nlohmann::json document = nlohmann::json::from_msgpack(note);
    for (const nlohmann::json& kernel : document.at("amdhsa.kernels")) {
      entry->second.push_back(parse_kernel(kernel));
    }
  }
  return entry->second;
}

}  // namespace

std::optional<LoadedKernel> find_loaded_kernel(uint64_t descriptor, uint64_t lowest_address) {
  uint64_t base = descriptor & ~(kPage - 1);
  while (std::memcmp(reinterpret_cast<const void*>(base), ELFMAG, SELFMAG) != 0) {
    if (base <= lowest_address) return std::nullopt;
    base -= kPage;
  }
  const LoadedElf elf(base);
  LoadedKernel kernel{.siblings = kernels_of(elf)};
  for (const Elf64_Sym& symbol : elf.symbols()) {
    if (ELF64_ST_TYPE(symbol.st_info) != STT_OBJECT) continue;
    if (base + symbol.st_value == descriptor) {
      const auto found =
          std::ranges::find(kernel.siblings, elf.name(symbol), &KernelMetadata::symbol);
      if (found != kernel.siblings.end()) kernel.metadata = &*found;
    } else if (elf.is_writable(symbol)) {
      kernel.variables.push_back(
          {elf.name(symbol), {elf.at<std::byte>(symbol.st_value), symbol.st_size}});
    }
  }
  if (kernel.metadata == nullptr) return std::nullopt;
  return kernel;
}

}  // namespace simulated_amd
