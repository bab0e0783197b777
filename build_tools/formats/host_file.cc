#include "build_tools/formats/host_file.h"

#include <algorithm>
#include <charconv>

#include "build_tools/formats/coff_file.h"
#include "build_tools/formats/elf_file.h"
#include "runtime/pack/toc.h"

namespace devbin {
namespace {

// Finds the places where a known format could begin. The data is searched once for each magic.
class MagicSearch {
 public:
  explicit MagicSearch(std::string_view data) : data_(data) {
    add({kPackMagic.data(), kPackMagic.size()});
    add(ELFMAG);
    for (const ContainerFormat* format : container_formats()) add(format->magic);
  }

  /// Returns the size of the data if there is none. `from` must not decrease.
  size_t next(size_t from) {
    size_t nearest = data_.size();
    for (auto& [magic, position] : hits_) {
      if (position < from) position = find(magic, from);
      nearest = std::min(nearest, position);
    }
    return nearest;
  }

 private:
  void add(std::string_view magic) { hits_.emplace_back(magic, find(magic, 0)); }

  size_t find(std::string_view magic, size_t from) const {
    return std::min(data_.find(magic, from), data_.size());
  }

  std::string_view data_;
  std::vector<std::pair<std::string_view, size_t>> hits_;
};

// Returns 0 for an ELF file that is not a GPU's, or whose content does not show its target.
uint64_t measure_embedded(std::string_view bytes) {
  if (starts_with_pack(bytes)) return Toc(bytes).bytes().size();
  if (const ContainerFormat* format = find_container_format(bytes)) return format->open(bytes).size;
  const ImageFormat* format = find_device_format(bytes);
  return format != nullptr && !format->needs_label ? ElfFile(bytes).size() : 0;
}

void search_host_data(std::string_view section, std::string_view data,
                      std::vector<HostRegion>& regions) {
  constexpr int kMaxFalseStarts = 1000;  // Each may cost a pass over the data.
  int false_starts = 0;
  MagicSearch search(data);
  for (size_t start = search.next(0); start < data.size();) {
    uint64_t size = 0;
    try {
      size = measure_embedded(data.substr(start));
    } catch (const Failure&) {
      // Programs that read these formats contain their magic numbers.
      if (++false_starts > kMaxFalseStarts) fail_damaged("its data is full of false headers");
    }
    if (size > 0)
      regions.push_back(
          {HostRegion::Kind::kEmbedded, {std::string(section), data.substr(start, size)}});
    start = search.next(start + std::max<uint64_t>(size, 1));
  }
}

bool is_section_named(const HostSection& section, std::string_view name) {
  return section.may_be_truncated ? name.starts_with(section.name) : name == section.name;
}

const ContainerFormat* format_of_section(const HostSection& section) {
  if (section.name.empty()) return nullptr;
  for (const ContainerFormat* format : container_formats()) {
    if (is_section_named(section, format->section) ||
        is_section_named(section, format->relocatable_section) ||
        (format->describe_section != nullptr && section.name.starts_with(format->magic))) {
      return format;
    }
  }
  return nullptr;
}

bool is_program_data(const Elf64_Shdr& section) {
  return section.sh_type == SHT_PROGBITS &&
         (section.sh_flags & (SHF_ALLOC | SHF_EXECINSTR)) == SHF_ALLOC;
}

std::vector<HostSection> read_host_sections(std::string_view file) {
  if (!elf_machine(file)) return read_coff_sections(file);
  const ElfFile elf(file);
  if (elf.sections().empty()) return {{"data", file, true}};
  std::vector<HostSection> sections;
  for (const ElfSection& section : elf.sections()) {
    if (!ElfFile::has_contents(section)) continue;
    sections.push_back({section.name, elf.contents(section), is_program_data(section.header)});
  }
  return sections;
}

}  // namespace

bool is_host_file(std::string_view bytes) {
  return elf_machine(bytes) || is_pe_file(bytes) || is_coff_object(bytes);
}

bool is_linked_host_file(std::string_view file) {
  if (!elf_machine(file)) return is_pe_file(file);
  return load_at<Elf64_Ehdr>(file, 0, "its header").e_type != ET_REL;
}

std::vector<HostRegion> find_host_regions(std::string_view file) {
  std::vector<HostRegion> regions;
  uint64_t total = 0;
  for (const HostSection& section : read_host_sections(file)) {
    const auto add = [&](HostRegion region) {
      region.content.name = section.name;
      region.content.bytes = section.bytes;
      total += region.content.bytes.size();
      if (total > file.size()) fail_damaged("its sections overlap");
      regions.push_back(std::move(region));
    };
    const ContainerFormat* format = format_of_section(section);
    if (format != nullptr && section.name.starts_with(format->magic)) {
      if (const auto member = format->describe_section(section.name))
        add({HostRegion::Kind::kMember, *member});
    } else if (format != nullptr || is_section_named(section, kPackSection)) {
      add({HostRegion::Kind::kContainers,
           {},
           format != nullptr && is_section_named(section, format->relocatable_section)});
    } else if (section.is_data) {
      search_host_data(section.name, section.bytes, regions);
    }
  }
  return regions;
}

namespace {

constexpr std::string_view kArchiveMagic = "!<arch>\n";

uint64_t read_archive_number(std::string_view field) {
  uint64_t number = 0;
  if (std::from_chars(field.begin(), field.end(), number).ec != std::errc()) {
    fail_damaged("an archive member's header has '", field, "' in place of a number");
  }
  return number;
}

// Reads both GNU's and BSD's long names.
Container open_archive(std::string_view bytes) {
  constexpr size_t kHeaderSize = 60;
  constexpr size_t kLongestName = 1024;
  constexpr std::string_view kNameEnds("\n\0", 2);
  Container archive{.size = bytes.size()};
  std::string_view long_names;
  for (uint64_t offset = kArchiveMagic.size(); offset < bytes.size();) {
    const std::string_view header = slice(bytes, offset, kHeaderSize, "an archive member's header");
    std::string_view data = slice(bytes, offset + kHeaderSize,
                                  read_archive_number(header.substr(48, 10)), "an archive member");
    offset += kHeaderSize + padded_to(data.size(), 2);

    std::string_view name = header.substr(0, 16);
    if (name.starts_with("// ")) long_names = data;
    if (name.starts_with("// ") || name.starts_with("/ ") || name.starts_with("/SYM64/")) continue;
    if (name.starts_with('/')) {
      name = long_names.substr(std::min(read_archive_number(name.substr(1)), long_names.size()));
    } else if (name.starts_with("#1/")) {
      name = slice(data, 0, read_archive_number(name.substr(3)), "an archive member's name");
      data.remove_prefix(name.size());
    }
    name = name.substr(0, kLongestName);
    name = name.substr(0, name.find_first_of(kNameEnds));
    name = name.substr(0, name.find_last_not_of("/ ") + 1);
    archive.members.push_back({.name = std::string(name), .bytes = data});
  }
  return archive;
}

}  // namespace

const ContainerFormat kArchiveFormat = {"an archive", kArchiveMagic, open_archive};

}  // namespace devbin
