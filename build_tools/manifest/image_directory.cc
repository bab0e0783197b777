#include "build_tools/manifest/image_directory.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "build_tools/formats/format.h"
#include "build_tools/formats/module_images.h"
#include "build_tools/formats/names.h"
#include "build_tools/manifest/image_metadata.h"
#include "runtime/pack/toc.h"
#include "support/content_hash.h"
#include "support/error.h"
#include "support/mapped_file.h"
#include "support/report.h"
#include "targets/selectors.h"

namespace devbin {
namespace {

/// Also true for a damaged file or a Git LFS pointer, so that reading it reports the cause.
bool holds_images(const TargetMap& map, const fs::path& file) {
  if (fs::is_other(file)) return false;
  const MappedFile mapped(file);
  const std::string_view bytes = mapped.bytes();
  if (starts_with_pack(bytes) || find_container_format(bytes) || find_device_format(bytes) ||
      bytes.starts_with(kLfsPointerMagic)) {
    return true;
  }
  if (!bytes.starts_with("\177ELF") && !bytes.starts_with(kArchiveFormat.magic)) return false;
  bool found = false;
  try {
    scan_file(map, file, [&](const DeviceImage&) { found = true; });
  } catch (const Failure&) {
    return true;
  }
  return found;
}

/// A manifest may have been edited, and a directory may have any name. Normalizes the exclusions.
void check_names(const TargetMap& map, DirectoryImage& image) {
  try {
    if (!image.variant.empty()) check_variant_name(image.variant);
    if (!image.record || image.record->excludes.empty()) return;
    std::vector<std::string> excludes;
    about("excludes", [&] {
      for (const DeviceModel& device : expand_devices(map, image.record->excludes)) {
        excludes.push_back(device.text());
      }
    });
    image.record->excludes = join(excludes, " ");
  } catch (const Failure& failure) {
    fail(Fault::kBadInput, image.path.string(), ": ", failure.what());
  }
}

std::vector<fs::path> visible_entries(const fs::path& directory) {
  std::vector<fs::path> entries = sorted_entries(directory);
  std::erase_if(entries, [](const fs::path& path) { return path.filename().native()[0] == '.'; });
  return entries;
}

// `parents` has the real paths of the directories around it, to which a link may lead back.
void list_tree_level(const TargetMap& map, const fs::path& directory, const fs::path& relative,
                     std::set<fs::path> parents, std::vector<TreeImage>& images) {
  if (!parents.insert(fs::canonical(directory)).second) return;
  if (fs::exists(directory / kManifestName)) {
    for (DirectoryImage& image : list_image_directory(map, directory).images) {
      images.push_back({std::move(image), relative / ""});
    }
    return;
  }
  for (const fs::path& path : visible_entries(directory)) {
    if (fs::is_directory(path)) {
      list_tree_level(map, path, relative / path.filename(), parents, images);
    } else if (is_named_as_image(path) || holds_images(map, path)) {
      const bool is_only_target = map.target_of_file_name(path.filename().native()).has_value();
      images.push_back({{path}, relative / (is_only_target ? "" : path.stem())});
    }
  }
}

}  // namespace

std::vector<fs::path> sorted_entries(const fs::path& directory) {
  std::error_code error;
  std::vector<fs::path> entries(fs::directory_iterator(directory, error), {});
  if (error) {
    fail(Fault::kBadInput, "cannot read the directory '", directory.string(),
         "': ", error.message());
  }
  std::ranges::sort(entries);
  return entries;
}

std::vector<TreeImage> list_image_tree(const TargetMap& map, const fs::path& directory) {
  std::vector<TreeImage> images;
  list_tree_level(map, directory, "", {}, images);
  return images;
}

ImageDirectory list_image_directory(const TargetMap& map, const fs::path& directory) {
  ImageDirectory listing;
  std::map<fs::path, DirectoryImage> images;
  std::set<fs::path> copies;
  const auto add_level = [&](const fs::path& level, const std::string& variant) {
    const Manifest manifest = read_manifest(level).value_or(Manifest{});
    for (const ImageRecord& record : manifest.images) {
      const fs::path path = level / record.file;
      images[path] = {path, variant.empty() ? record.variant : variant, record};
    }
    for (const ContainerRecord& container : manifest.containers) {
      const fs::path path = level / container.file;
      if (fs::is_regular_file(path) && file_hash(path) == container.hash) copies.insert(path);
    }
    std::ranges::copy(manifest.substitutions, std::back_inserter(listing.substitutions));
    for (const fs::path& path : visible_entries(level)) {
      if (images.contains(path) || copies.contains(path)) continue;
      if (!fs::is_directory(path)) {
        if (is_named_as_image(path) || holds_images(map, path)) images[path] = {path, variant};
      } else if (!variant.empty()) {
        report_note(concat("skipped the directory '", path.string(),
                           "', which is nested too deep; ", "images belong in '",
                           directory.string(), "' or in a variant's subdirectory; ",
                           "'devbin pack --tree' reads a tree of any depth"));
      }
    }
  };
  add_level(directory, "");
  for (const fs::path& path : visible_entries(directory)) {
    if (fs::is_directory(path)) add_level(path, path.filename());
  }
  for (auto& [path, image] : images) {
    check_names(map, image);
    listing.images.push_back(std::move(image));
  }
  return listing;
}

void check_recorded_bytes(const TargetMap& map, const DirectoryImage& image) {
  if (!image.record) return;
  const std::string hint = "; restore it from version control, or build it again";
  if (!fs::exists(image.path)) {
    fail(Fault::kBadInput, image.path.string(), ": missing, though the manifest lists it", hint);
  }
  const std::string bytes = read_file(image.path);
  if (content_hash(bytes) == image.record->hash) return;
  about(image.path.string(), [&] {
    // If the bytes are not an image, the reader's error is more specific.
    read_loadable_image(map, bytes, image.path.filename().string());
    fail(Fault::kBadInput, "it differs from the image that the manifest lists", hint);
  });
}

std::string module_name_of_directory(const fs::path& directory) {
  return harmless_module_name(fs::canonical(directory).filename().string());
}

void scan_image_directory(const TargetMap& map, const fs::path& directory,
                          const VisitImage& visit) {
  const std::string module = module_name_of_directory(directory);
  std::vector<DeviceImage> images;
  for (const DirectoryImage& file : list_image_directory(map, directory).images) {
    check_recorded_bytes(map, file);
    for (DeviceImage& image : packable_images(map, file.path, /*one_module=*/true)) {
      image.module = module;
      if (!file.variant.empty()) image.variant = file.variant;
      image.origin.container = 1;
      image.origin.payload_checksum.reset();  // Several packs may each store it.
      image.origin.has_module_name = true;
      if (const auto& record = file.record) {
        std::string& excludes = image.rule.excludes;
        excludes +=
            concat(excludes.empty() || record->excludes.empty() ? "" : " ", record->excludes);
        std::ranges::copy(recorded_attributes(*record), std::back_inserter(image.attributes));
        image.read_facts = [read = image.read_facts, record](DeviceImage& result) {
          read(result);
          add_recorded_facts(*record, result.kernels);
        };
      }
      images.push_back(std::move(image));
    }
  }
  std::ranges::stable_sort(images, {}, &DeviceImage::variant);
  for (DeviceImage& image : images) visit(std::exchange(image, {}));
}

std::vector<DeviceImage> read_directory_image(const TargetMap& map, const DirectoryImage& image) {
  check_recorded_bytes(map, image);
  std::vector<DeviceImage> images = packable_images(map, image.path, /*one_module=*/true);
  about(image.path.string(), [&] {
    if (images.empty()) fail(Fault::kBadInput, "it holds no GPU image; remove it");
    for (const DeviceImage& found : images) {
      if (const std::string why = examine(found).rejection(); !why.empty())
        fail(Fault::kBadInput, why);
    }
  });
  return images;
}

}  // namespace devbin
