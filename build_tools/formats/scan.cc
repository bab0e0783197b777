#include "build_tools/formats/scan.h"

#include <sys/mman.h>

#include <algorithm>
#include <map>
#include <new>

#include "build_tools/formats/container.h"
#include "build_tools/formats/elf_file.h"
#include "build_tools/formats/host_file.h"
#include "build_tools/formats/image_format.h"
#include "build_tools/formats/names.h"
#include "build_tools/formats/other_formats.h"
#include "build_tools/formats/pack_images.h"
#include "build_tools/vendors/nvidia/ptx.h"
#include "support/mapped_file.h"
#include "support/report.h"

namespace devbin {
namespace {

// Where the scan stands.
struct ScanPlace {
  std::string path;     // "libk.a: k.o: .nv_fatbin: entry 2"
  int depth = 0;        // The containers around it.
  uint64_t module = 0;  // The number of the outermost one that holds a module; 0 outside any.
  std::shared_ptr<const void> storage;
  bool for_linker = false;
  bool in_linked_file = false;

  template <typename Action>
  decltype(auto) run(Action&& action) const {
    try {
      return with_printable_errors([&]() -> decltype(auto) { return about(path, action); });
    } catch (const std::bad_alloc&) {
      fail(Fault::kSystem, printable(path), ": there is not enough memory to read it; free some, ",
           "or raise the limit");
    }
  }

  void check_room_to_open() const {
    constexpr int kDeepest = 4;
    if (depth < kDeepest) return;
    run([&] {
      fail(Fault::kBadInput, "containers are nested past the limit of ", kDeepest,
           " deep; unpack the outer ones first");
    });
  }

  ScanPlace inside(std::string_view name) const {
    return {concat(path, ": ", name), depth + 1, module, storage, for_linker, in_linked_file};
  }
};

bool starts_with_container(std::string_view bytes) {
  return starts_with_pack(bytes) || find_container_format(bytes) != nullptr;
}

// An image file is named for its target, and lies in a directory that is named for its module.
std::string module_of_file(const TargetMap& map, const std::filesystem::path& file) {
  const std::optional<ImageLabel> label = label_of_file_name(map, file.string());
  const std::filesystem::path named =
      label && label->exact ? std::filesystem::absolute(file).lexically_normal().parent_path()
                            : file;
  const std::string name = named.filename();
  const std::vector<std::string_view> parts = split(name, ".@=");
  return parts.empty() ? "module" : harmless_module_name(parts[0]);
}

class FileScan {
 public:
  FileScan(const TargetMap& map, const std::filesystem::path& file, const VisitImage& visit)
      : map_(map), file_(file), stem_(module_of_file(map, file)), visit_(visit) {}

  void run(const SharedBytes& bytes) {
    const ScanPlace top{.path = file_, .storage = bytes.storage};
    const std::optional<ImageLabel> label = label_of_file_name(map_, file_.string());
    const bool declared_host = label && label->exact && kHostFormat.recognizes(bytes.view);
    if (declared_host) {
      scan_image(bytes.view, label, top);
    } else if (!scan_known(bytes.view, label, top)) {
      top.run([&] { fail_unrecognized(bytes.view); });
    }
    deliver_loose_images();
    for (const auto& [code, count] : skipped_) {
      report_note(concat(printable(top.path), ": skipped ", printable(code), " (", count,
                         count == 1 ? " entry" : " entries", "), which is not a device image"));
    }
  }

 private:
  // An image outside any container, as bin2c embeds them.
  struct LooseImage {
    std::string_view bytes;
    Target target;
    std::optional<ImageLabel> label;
    ScanPlace place;
  };

  // False where `bytes` are nothing that we read.
  bool scan_known(std::string_view bytes, const std::optional<ImageLabel>& label,
                  const ScanPlace& place) {
    if (starts_with_container(bytes)) {
      scan_containers(bytes, place);
    } else if (bytes.starts_with(kArchiveFormat.magic)) {
      scan_archive(bytes, place);
    } else if (find_device_format(bytes) || place.run([&] { return is_host_image(bytes); })) {
      scan_image(bytes, label, place);
    } else if (elf_machine(bytes)) {
      scan_host_file(bytes, place);
    } else {
      return false;
    }
    return true;
  }

  void scan_archive(std::string_view bytes, const ScanPlace& place) {
    place.check_room_to_open();
    for (const Member& member : place.run([&] { return kArchiveFormat.open(bytes); }).members) {
      const std::optional<ImageLabel> label = label_of_file_name(map_, member.name);
      if (!scan_known(member.bytes, label, place.inside(member.name))) {
        pass_over(intermediate_code_name(member.bytes));
      }
    }
  }

  void scan_host_file(std::string_view bytes, const ScanPlace& place) {
    place.check_room_to_open();
    uint64_t bundle = place.module;
    for (const HostRegion& region : place.run([&] { return find_host_regions(bytes); })) {
      ScanPlace inner = place.inside(region.section);
      inner.for_linker = region.section == kRelocatableSection;
      inner.in_linked_file = load_at<Elf64_Ehdr>(bytes, 0, "its header").e_type != ET_REL;
      switch (region.kind) {
        case HostRegion::Kind::kContainers:
          scan_containers(region.bytes, inner);
          break;
        case HostRegion::Kind::kEmbedded:
          scan_known(region.bytes, std::nullopt, inner);
          break;
        case HostRegion::Kind::kBundleEntry:
          inner.module = bundle = bundle != 0 ? bundle : ++modules_;
          scan_member({.bytes = region.bytes,
                       .label = std::string(target_in_bundle_id(region.section)),
                       .foreign_code = foreign_code_for_bundle_id(region.section)},
                      inner);
          break;
      }
    }
  }

  // Linkers and `cat` put containers back to back, with zeros between.
  void scan_containers(std::string_view bytes, const ScanPlace& place) {
    for (size_t start = bytes.find_first_not_of('\0'); start != std::string_view::npos;) {
      const std::string_view rest = bytes.substr(start);
      if (!starts_with_container(rest)) {
        place.run([&] { fail_damaged("what lies at offset ", start, " is not a container"); });
      }
      place.check_room_to_open();
      const uint64_t size =
          starts_with_pack(rest) ? scan_pack(rest, place) : scan_container(rest, place);
      start = bytes.find_first_not_of('\0', start + size);
    }
  }

  uint64_t scan_pack(std::string_view bytes, const ScanPlace& place) {
    const Toc toc = place.run([&] { return Toc(bytes); });
    std::error_code ignored;
    const std::string directory = std::filesystem::canonical(file_, ignored).parent_path();
    const uint64_t container = ++packs_ << 32;
    for (uint64_t index = 0; index < toc.entry_count(); ++index) {
      FoundImage image =
          place.run([&] { return image_in_pack(map_, toc, index, place.storage, directory); });
      image.container = container;
      const ScanPlace inner =
          place.inside(concat(image.qualified_module(), ' ', image.target.name));
      deliver(std::move(image), inner);
    }
    return toc.bytes().size();
  }

  uint64_t scan_container(std::string_view bytes, ScanPlace place) {
    const Container container =
        place.run([&] { return find_container_format(bytes)->open(bytes); });
    if (place.module == 0) place.module = ++modules_;
    for (const Member& member : container.members) scan_member(member, place.inside(member.name));
    return container.size;
  }

  void scan_member(const Member& member, ScanPlace place) {
    if (!member.other_code.empty()) return pass_over(member.other_code);
    const std::optional<ImageLabel> label = parse_label(map_, member.label);
    if (member.expand && label) {
      place.run([&] { check_image_size(member.decompressed_size); });
      FoundImage image = describe(member.expand, label->target, label, place);
      image.size = member.decompressed_size;
      image.stored_size = member.bytes.size();
      return deliver(std::move(image), place);
    }
    SharedBytes content{member.bytes, place.storage};
    if (member.expand) content = place.run(member.expand);
    place.storage = content.storage;
    if (const std::string_view code = intermediate_code_name(content.view); !code.empty()) {
      pass_over(code);
    } else if (find_device_format(content.view) != nullptr) {
      scan_image(content.view, label, place, member.bytes.size());
    } else if (!scan_known(content.view, std::nullopt, place)) {
      if (member.foreign_code.empty()) place.run([&] { fail_unrecognized(content.view); });
      pass_over(member.foreign_code);
    }
  }

  void scan_image(std::string_view bytes, const std::optional<ImageLabel>& label, ScanPlace place,
                  std::optional<uint64_t> stored_size = std::nullopt) {
    const Target target = place.run([&] { return read_image({map_, bytes, label, true}).target; });
    if (place.module != 0) return deliver_bare(bytes, target, label, place, stored_size);
    const ImageFormat* format = find_device_format(bytes);
    if (place.depth > 0 && format != nullptr && format->kernel_names != nullptr) {
      std::vector<std::string> names = place.run([&] { return format->kernel_names(bytes); });
      return keep_loose_image({bytes, target, label, std::move(place)}, std::move(names));
    }
    place.module = ++modules_;
    deliver_bare(bytes, target, label, place, stored_size);
  }

  // Those with the same kernels are one module. A second image for a target begins another.
  void keep_loose_image(LooseImage image, std::vector<std::string> kernel_names) {
    std::ranges::sort(kernel_names);
    const std::string kernels = join(kernel_names, " ");
    const uint64_t earlier = loose_counts_[{kernels, image.target.name}]++;
    const auto [module, is_new] = loose_modules_.try_emplace({kernels, earlier}, modules_ + 1);
    if (is_new) ++modules_;
    image.place.module = module->second;
    loose_images_.emplace(module->second, std::move(image));
  }

  void deliver_loose_images() const {
    for (const auto& [module, image] : loose_images_) {
      deliver_bare(image.bytes, image.target, image.label, image.place, std::nullopt);
    }
  }

  void deliver_bare(std::string_view bytes, const Target& target,
                    const std::optional<ImageLabel>& label, const ScanPlace& place,
                    std::optional<uint64_t> stored_size) const {
    const auto whole = [shared = SharedBytes{bytes, place.storage}] { return shared; };
    FoundImage image = describe(whole, target, label, place);
    image.size = trim_ptx(bytes).size();
    image.stored_size = stored_size.value_or(image.size);
    deliver(std::move(image), place);
  }

  FoundImage describe(const std::function<SharedBytes()>& read, const Target& target,
                      const std::optional<ImageLabel>& label, const ScanPlace& place) const {
    FoundImage image{.module = place.module == 1 ? stem_ : concat(stem_, '.', place.module),
                     .container = place.module,
                     .target = target,
                     .rule = map_.rule(target)};
    image.read_bytes = [read] {
      SharedBytes bytes = read();
      bytes.view = trim_ptx(bytes.view);
      return bytes;
    };
    image.read_info = [&map = map_, read = image.read_bytes, label] {
      return read_image({map, read().view, label});
    };
    return image;
  }

  // The place keeps the file in memory for the image's readers, and names it in their errors.
  void deliver(FoundImage image, const ScanPlace& place) const {
    image.read_bytes = [place, read = std::move(image.read_bytes)] { return place.run(read); };
    image.read_info = [place, read = std::move(image.read_info)] { return place.run(read); };
    image.for_linker = place.for_linker;
    image.in_linked_file = place.in_linked_file;
    visit_(std::move(image));
  }

  void pass_over(std::string_view code) {
    if (!code.empty()) ++skipped_[std::string(code)];
  }

  const TargetMap& map_;
  const std::filesystem::path& file_;
  const std::string stem_;
  const VisitImage& visit_;
  uint64_t modules_ = 0;
  uint64_t packs_ = 0;
  std::map<std::string, uint64_t> skipped_;
  std::multimap<uint64_t, LooseImage> loose_images_;                      // By module.
  std::map<std::pair<std::string, std::string>, uint64_t> loose_counts_;  // By kernels and target.
  std::map<std::pair<std::string, uint64_t>, uint64_t> loose_modules_;    // By kernels and count.
};

}  // namespace

void scan_bytes(const TargetMap& map, const SharedBytes& bytes, const std::filesystem::path& file,
                const VisitImage& visit) {
  FileScan(map, file, visit).run(bytes);
}

void scan_file(const TargetMap& map, const std::filesystem::path& file, const VisitImage& visit) {
  const auto mapped = std::make_shared<const MappedFile>(file);
  const std::string_view bytes = mapped->bytes();
  // Pages that were read count as the process's memory until they are released. Any that are needed
  // again come back from the page cache.
  constexpr uint64_t kReleaseInterval = 16 << 20;
  uint64_t visited = 0;
  scan_bytes(map, {bytes, mapped}, file, [&](FoundImage image) {
    visited += image.stored_size;
    visit(std::move(image));
    if (visited < kReleaseInterval) return;
    visited = 0;
    madvise(const_cast<char*>(bytes.data()), bytes.size(), MADV_DONTNEED);
  });
}

}  // namespace devbin
