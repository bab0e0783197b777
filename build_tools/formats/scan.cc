#include "build_tools/formats/scan.h"

#include <algorithm>
#include <map>
#include <new>

#include "build_tools/formats/format.h"
#include "build_tools/formats/host_file.h"
#include "build_tools/formats/names.h"
#include "build_tools/formats/zip_file.h"
#include "build_tools/formats/zip_scan.h"
#include "runtime/pack/payload.h"
#include "runtime/pack/toc.h"
#include "support/mapped_file.h"
#include "support/report.h"

namespace devbin {
namespace {

// A position in the nested containers of a file.
struct ScanContext {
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

  void check_depth() const {
    run([&] { check_container_depth(depth); });
  }

  ScanContext inside(std::string_view name) const {
    return {concat(path, ": ", name), depth + 1, module, storage, for_linker, in_linked_file};
  }
};

bool starts_with_container(std::string_view bytes) {
  return starts_with_pack(bytes) || find_container_format(bytes) != nullptr;
}

// An image file is named for its target, and is in a directory that is named for its module.
std::string module_of_file(const TargetMap& map, const std::filesystem::path& file) {
  const std::optional<ImageLabel> label = label_of_file_name(map, file.string());
  const std::filesystem::path named =
      label && label->exact ? std::filesystem::absolute(file).lexically_normal().parent_path()
                            : file;
  const std::string name = named.filename();
  const std::vector<std::string_view> parts = split(name, ".@=");
  return parts.empty() ? "module" : harmless_module_name(parts[0]);
}

std::string_view trim_image(std::string_view bytes) {
  const ImageFormat* format = find_device_format(bytes);
  return format != nullptr && format->trim != nullptr ? format->trim(bytes) : bytes;
}

/// If the image's own bytes were read, the table adds only what came from its sources or its
/// producer.
void take_kernel_table(const KernelTable& table, bool is_read, DeviceImage& image) {
  if (!is_read) {
    for (size_t i = 0; i < table.size(); ++i) image.kernels.push_back({table.kernel(i)});
    image.variables = table.variables();
    return;
  }
  for (ImageKernel& kernel : image.kernels) {
    const std::optional<size_t> index = table.find(kernel.info.name);
    if (!index) continue;
    const KernelInfo described = table.describe(*index);
    if (described.has_launch_rules()) kernel.info = described;
    if (!kernel.info.cxx_name.empty()) continue;
    const std::vector<Param>& stored = described.params;
    for (size_t i = 0; i < std::min(stored.size(), kernel.info.params.size()); ++i) {
      if (!stored[i].type.empty()) kernel.info.params[i].type = stored[i].type;
      if (!stored[i].name.empty()) kernel.info.params[i].name = stored[i].name;
    }
  }
}

// `storage` owns the pack's bytes.
DeviceImage image_in_pack(const TargetMap& map, const Toc& toc, uint64_t index,
                          const std::shared_ptr<const void>& storage, const FileSource& source) {
  const TocEntry entry = toc.entry(index);
  // A pack describes itself, so it can be read with a map that lacks its targets.
  const std::optional<ImageLabel> label = parse_label(map, entry.target);
  const std::string name(entry.target);
  const std::string format(entry.format);
  DeviceImage image{.module = std::string(entry.module),
                    .variant = std::string(entry.variant),
                    .target = label ? label->target : Target{"", name, name, format, format},
                    .rule = entry.rule,
                    .attributes = {entry.attributes.begin(), entry.attributes.end()},
                    .size = entry.size,
                    .stored_size = entry.stored_size,
                    .origin = {.side_file = std::string(entry.side_file),
                               .payload_checksum = entry.payload.checksum,
                               .has_module_name = true}};
  const auto payload = [toc, index, side_file = entry.side_file, find = source.side_directory] {
    return read_payload(toc, index, side_file.empty() ? "" : find(side_file));
  };
  image.read_bytes = [payload, storage] {
    const Payload read = payload();
    return SharedBytes{read.image, read.storage ? read.storage : storage};
  };
  image.read_facts = [&map, payload, label, version = toc.version()](DeviceImage& result) {
    const Payload read = payload();
    Rule rule = result.rule;  // The pack's rule is the one that the runtime applies.
    if (label) read_image({map, read.image, label}, result);
    take_kernel_table(KernelTable(read.kernel_table, version), /*is_read=*/label.has_value(),
                      result);
    result.rule = std::move(rule);
  };
  return image;
}

class FileScan {
 public:
  FileScan(const TargetMap& map, const FileSource& source, const VisitImage& visit)
      : map_(map), source_(source), stem_(module_of_file(map, source.name)), visit_(visit) {}

  void run(const SharedBytes& bytes) {
    const ScanContext top{
        .path = source_.shown_name, .depth = source_.depth, .storage = bytes.storage};
    const std::optional<ImageLabel> label = label_of_file_name(map_, source_.name.string());
    if (label && label->exact && find_host_format(bytes.view) != nullptr) {
      scan_image(bytes.view, label, top);
    } else if (!scan_known(bytes.view, label, top)) {
      top.run([&] { fail_unrecognized(bytes.view); });
    }
    for (const auto& [module, image] : loose_images_) {
      deliver_bare(image.bytes, image.target, image.label, image.place, std::nullopt);
    }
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
    ScanContext place;
  };

  // Returns false if `bytes` are in no known format.
  bool scan_known(std::string_view bytes, const std::optional<ImageLabel>& label,
                  const ScanContext& place) {
    const ImageFormat* host = find_host_format(bytes);
    if (starts_with_container(bytes)) {
      scan_containers(bytes, place);
    } else if (bytes.starts_with(kArchiveFormat.magic)) {
      scan_archive(bytes, place);
    } else if (find_device_format(bytes) ||
               (host && place.run([&] { return host->has_kernels(bytes); }))) {
      scan_image(bytes, label, place);
    } else if (is_host_file(bytes)) {
      scan_host_file(bytes, place);
    } else {
      return false;
    }
    return true;
  }

  void scan_archive(std::string_view bytes, const ScanContext& place) {
    place.check_depth();
    for (const Member& member : place.run([&] { return kArchiveFormat.open(bytes); }).members) {
      const std::optional<ImageLabel> label = label_of_file_name(map_, member.name);
      if (!scan_known(member.bytes, label, place.inside(member.name))) {
        skip_code(intermediate_code_name(member.bytes));
      }
    }
  }

  void scan_host_file(std::string_view bytes, const ScanContext& place) {
    place.check_depth();
    uint64_t bundle = place.module;
    for (const HostRegion& region : place.run([&] { return find_host_regions(bytes); })) {
      ScanContext inner = place.inside(region.content.name);
      inner.for_linker = region.for_linker;
      inner.in_linked_file = is_linked_host_file(bytes);
      switch (region.kind) {
        case HostRegion::Kind::kContainers:
          scan_containers(region.content.bytes, inner);
          break;
        case HostRegion::Kind::kEmbedded:
          scan_known(region.content.bytes, std::nullopt, inner);
          break;
        case HostRegion::Kind::kMember:
          inner.module = bundle = bundle != 0 ? bundle : ++modules_;
          scan_member(region.content, inner);
          break;
      }
    }
  }

  // Linkers and `cat` put containers back to back, with zeros between.
  void scan_containers(std::string_view bytes, const ScanContext& place) {
    for (size_t start = bytes.find_first_not_of('\0'); start != std::string_view::npos;) {
      const std::string_view rest = bytes.substr(start);
      if (!starts_with_container(rest)) {
        place.run([&] { fail_damaged("the data at offset ", start, " is not a container"); });
      }
      place.check_depth();
      const uint64_t size =
          starts_with_pack(rest) ? scan_pack(rest, place) : scan_container(rest, place);
      start = bytes.find_first_not_of('\0', start + size);
    }
  }

  uint64_t scan_pack(std::string_view bytes, const ScanContext& place) {
    const Toc toc = place.run([&] { return Toc(bytes); });
    const uint64_t container = ++packs_ << 32;
    for (uint64_t index = 0; index < toc.entry_count(); ++index) {
      DeviceImage image =
          place.run([&] { return image_in_pack(map_, toc, index, place.storage, source_); });
      image.origin.container = container;
      const ScanContext inner =
          place.inside(concat(qualified_module(image), ' ', image.target.name));
      deliver(std::move(image), inner);
    }
    return toc.bytes().size();
  }

  uint64_t scan_container(std::string_view bytes, ScanContext place) {
    const Container container =
        place.run([&] { return find_container_format(bytes)->open(bytes); });
    if (place.module == 0) place.module = ++modules_;
    for (const Member& member : container.members) scan_member(member, place.inside(member.name));
    return container.size;
  }

  void scan_member(const Member& member, ScanContext place) {
    if (!member.other_code.empty()) return skip_code(member.other_code);
    const std::optional<ImageLabel> label = parse_label(map_, member.label);
    if (member.decompress && label) {
      place.run([&] { check_image_size(member.decompressed_size); });
      DeviceImage image = describe(member.decompress, label->target, label, place);
      image.size = member.decompressed_size;
      image.stored_size = member.bytes.size();
      return deliver(std::move(image), place);
    }
    SharedBytes content{member.bytes, place.storage};
    if (member.decompress) content = place.run(member.decompress);
    place.storage = content.storage;
    if (const std::string_view code = intermediate_code_name(content.view); !code.empty()) {
      skip_code(code);
    } else if (find_device_format(content.view) != nullptr) {
      scan_image(content.view, label, place, member.bytes.size());
    } else if (!scan_known(content.view, std::nullopt, place)) {
      if (member.foreign_code.empty()) place.run([&] { fail_unrecognized(content.view); });
      skip_code(member.foreign_code);
    }
  }

  void scan_image(std::string_view bytes, const std::optional<ImageLabel>& label, ScanContext place,
                  std::optional<uint64_t> stored_size = std::nullopt) {
    DeviceImage probe;
    place.run([&] { read_image({map_, bytes, label, true}, probe); });
    const Target& target = probe.target;
    if (place.module != 0) return deliver_bare(bytes, target, label, place, stored_size);
    const ImageFormat* format = find_device_format(bytes);
    if (place.depth > source_.depth && format != nullptr && format->kernel_names != nullptr) {
      std::vector<std::string> names = place.run([&] { return format->kernel_names(bytes); });
      return keep_loose_image({bytes, target, label, std::move(place)}, std::move(names));
    }
    place.module = ++modules_;
    deliver_bare(bytes, target, label, place, stored_size);
  }

  // Images with the same kernels are one module. A second image for a target begins another.
  void keep_loose_image(LooseImage image, std::vector<std::string> kernel_names) {
    std::ranges::sort(kernel_names);
    const std::string kernels = join(kernel_names, " ");
    const uint64_t earlier = loose_counts_[{kernels, image.target.name}]++;
    const auto [module, is_new] = loose_modules_.try_emplace({kernels, earlier}, modules_ + 1);
    if (is_new) ++modules_;
    image.place.module = module->second;
    loose_images_.emplace(module->second, std::move(image));
  }

  void deliver_bare(std::string_view bytes, const Target& target,
                    const std::optional<ImageLabel>& label, const ScanContext& place,
                    std::optional<uint64_t> stored_size) const {
    const auto read = [shared = SharedBytes{bytes, place.storage}] { return shared; };
    DeviceImage image = describe(read, target, label, place);
    image.size = trim_image(bytes).size();
    image.stored_size = stored_size.value_or(image.size);
    deliver(std::move(image), place);
  }

  DeviceImage describe(const std::function<SharedBytes()>& read, const Target& target,
                       const std::optional<ImageLabel>& label, const ScanContext& place) const {
    DeviceImage image{.module = place.module == 1 ? stem_ : concat(stem_, '.', place.module),
                      .target = target,
                      .rule = map_.rule(target),
                      .origin = {.container = place.module}};
    image.read_bytes = [read] {
      SharedBytes bytes = read();
      bytes.view = trim_image(bytes.view);
      return bytes;
    };
    image.read_facts = [&map = map_, read = image.read_bytes, label](DeviceImage& result) {
      read_image({map, read().view, label}, result);
    };
    return image;
  }

  // The context keeps the file in memory for the image's readers, and names it in their errors.
  void deliver(DeviceImage image, const ScanContext& place) const {
    image.read_bytes = [place, read = std::move(image.read_bytes)] { return place.run(read); };
    image.read_facts = [place, read = std::move(image.read_facts)](DeviceImage& result) {
      place.run([&] { read(result); });
    };
    image.origin.file = source_.file;
    image.origin.for_linker = place.for_linker;
    image.origin.in_linked_file = place.in_linked_file;
    visit_(std::move(image));
  }

  void skip_code(std::string_view code) {
    if (!code.empty()) ++skipped_[std::string(code)];
  }

  const TargetMap& map_;
  const FileSource& source_;
  const std::string stem_;
  const VisitImage& visit_;
  uint64_t modules_ = 0;
  uint64_t packs_ = 0;
  std::map<std::string, uint64_t> skipped_;
  std::multimap<uint64_t, LooseImage> loose_images_;                      // By module.
  std::map<std::pair<std::string, std::string>, uint64_t> loose_counts_;  // By kernels and target.
  std::map<std::pair<std::string, uint64_t>, uint64_t> loose_modules_;    // By kernels and count.
};

FileSource source_on_disk(const std::filesystem::path& file, bool is_mapped) {
  const auto side_directory = [file](std::string_view) {
    std::error_code ignored;
    return std::filesystem::canonical(file, ignored).parent_path().string();
  };
  return {file, file, file, 0, is_mapped, side_directory};
}

}  // namespace

void check_container_depth(int depth) {
  constexpr int kMaxDepth = 4;
  if (depth < kMaxDepth) return;
  fail(Fault::kBadInput, "containers are nested past the limit of ", kMaxDepth,
       " deep; unpack the outer ones first");
}

bool may_hold_images(const std::filesystem::path& name, std::string_view head) {
  const std::string extension = lower_case(name.extension().native());
  // Documents and model weights are zip files too.
  if (extension == ".whl" || (extension == ".zip" && starts_with_zip(head))) return true;
  // A library's name may be that of a linker script.
  if (is_named_as_image(name) && (extension != ".so" || head.starts_with(kLfsPointerMagic))) {
    return true;
  }
  return starts_with_container(head) || head.starts_with(kArchiveFormat.magic) ||
         is_host_file(head) || find_device_format(head) != nullptr;
}

void scan_bytes(const TargetMap& map, const SharedBytes& bytes, const std::filesystem::path& file,
                const VisitImage& visit) {
  scan_source(map, bytes, source_on_disk(file, /*is_mapped=*/false), visit);
}

void scan_file(const TargetMap& map, const std::filesystem::path& file, const VisitImage& visit) {
  const auto mapped = std::make_shared<const MappedFile>(file);
  scan_source(map, {mapped->bytes(), mapped}, source_on_disk(file, /*is_mapped=*/true), visit);
}

void scan_source(const TargetMap& map, const SharedBytes& bytes, const FileSource& source,
                 const VisitImage& visit) {
  if (starts_with_zip(bytes.view)) return scan_zip(map, bytes, source, visit);
  constexpr uint64_t kReleaseInterval = 16 << 20;
  uint64_t visited = 0;
  const VisitImage visit_and_release = [&](DeviceImage image) {
    visited += image.stored_size;
    visit(std::move(image));
    if (visited < kReleaseInterval) return;
    visited = 0;
    release_pages(bytes.view);
  };
  FileScan(map, source, source.is_mapped ? visit_and_release : visit).run(bytes);
}

}  // namespace devbin
