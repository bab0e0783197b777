#include "build_tools/formats/host_file.h"

#include <algorithm>

#include "build_tools/formats/container.h"
#include "build_tools/formats/elf_file.h"
#include "build_tools/formats/image_format.h"
#include "runtime/pack/layout.h"
#include "runtime/pack/toc.h"

namespace devbin {
namespace {

// Finds the places where anything that we read could begin. Each magic goes over the data once.
class MagicSearch {
 public:
  explicit MagicSearch(std::string_view data) : data_(data) {
    add({kPackMagic.data(), kPackMagic.size()});
    add(ELFMAG);
    for (const ContainerFormat* format : container_formats()) add(format->magic);
  }

  /// The size of the data where there is none. `from` may not go back.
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

// Nothing for an ELF file that is not a GPU's, or is one whose content does not give its target.
uint64_t measure_embedded(std::string_view bytes) {
  if (starts_with_pack(bytes)) return Toc(bytes).bytes().size();
  if (const ContainerFormat* format = find_container_format(bytes)) return format->open(bytes).size;
  const ImageFormat* format = find_device_format(bytes);
  return format != nullptr && !format->needs_label ? ElfFile(bytes).size() : 0;
}

void search_host_data(std::string_view section, std::string_view data,
                      std::vector<HostRegion>& regions) {
  constexpr int kMostFalseStarts = 1000;  // Each may take a skip the data to refute.
  int false_starts = 0;
  MagicSearch search(data);
  for (size_t start = search.next(0); start < data.size();) {
    uint64_t size = 0;
    try {
      size = measure_embedded(data.substr(start));
    } catch (const Failure&) {
      // Programs that read these formats hold their magic numbers.
      if (++false_starts > kMostFalseStarts) fail_damaged("its data is full of false headers");
    }
    if (size > 0)
      regions.push_back({HostRegion::Kind::kEmbedded, section, data.substr(start, size)});
    start = search.next(start + std::max<uint64_t>(size, 1));
  }
}

bool holds_only_containers(std::string_view section) {
  return section == kPackSection || section == ".nv_fatbin" || section == kRelocatableSection ||
         section == ".hip_fatbin" || section == ".llvm.offloading";
}

bool holds_program_data(const Elf64_Shdr& section) {
  return section.sh_type == SHT_PROGBITS &&
         (section.sh_flags & (SHF_ALLOC | SHF_EXECINSTR)) == SHF_ALLOC;
}

}  // namespace

std::vector<HostRegion> find_host_regions(std::string_view file) {
  const ElfFile elf(file);
  std::vector<HostRegion> regions;
  if (elf.sections().empty()) search_host_data("data", file, regions);
  uint64_t total = 0;
  for (const ElfSection& section : elf.sections()) {
    const auto add = [&](HostRegion::Kind kind) {
      regions.push_back({kind, section.name, elf.contents(section)});
      total += regions.back().bytes.size();
      if (total > file.size()) fail_damaged("its sections overlap");
    };
    if (holds_only_containers(section.name)) {
      add(HostRegion::Kind::kContainers);
    } else if (section.name.starts_with(kOffloadBundleFormat.magic)) {
      if (section.name.find("__host-") == std::string_view::npos)
        add(HostRegion::Kind::kBundleEntry);
    } else if (holds_program_data(section.header)) {
      search_host_data(section.name, elf.contents(section), regions);
    }
  }
  return regions;
}

}  // namespace devbin
