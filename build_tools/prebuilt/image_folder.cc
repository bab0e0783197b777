#include "build_tools/prebuilt/image_folder.h"

#include <algorithm>
#include <array>
#include <map>

#include "targets/error.h"

namespace devbin {
namespace {

/// A file with such a name must be an image, so that a damaged one is an error and not passed over.
bool is_named_as_image(const fs::path& file) {
  static constexpr std::array<std::string_view, 8> kExtensions = {
      ".so", ".cubin", ".ptx", ".o", ".hsaco", ".co", ".fatbin", ".hipfb"};
  return std::ranges::count(kExtensions, lower_case(file.extension().string())) > 0;
}

bool holds_images(const TargetMap& map, const fs::path& file) {
  bool found = false;
  try {
    scan_file(map, file, [&](const FoundImage&) { found = true; });
  } catch (const Failure&) {
    return found;  // A licence or a README.
  }
  return found;
}

std::vector<fs::path> visible_entries(const fs::path& folder) {
  std::error_code error;
  std::vector<fs::path> entries;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    if (!entry.path().filename().string().starts_with('.')) entries.push_back(entry.path());
  }
  if (error) {
    fail(Fault::kBadInput, "cannot read the folder '", folder.string(), "': ", error.message());
  }
  std::ranges::sort(entries);
  return entries;
}

}  // namespace

ImageFolder list_image_folder(const TargetMap& map, const fs::path& folder) {
  ImageFolder listing;
  std::map<fs::path, FolderImage> images;
  const auto add_level = [&](const fs::path& level, const std::string& variant) {
    const Manifest manifest = read_manifest(level).value_or(Manifest{});
    for (const ImageRecord& record : manifest.images) {
      const fs::path path = level / record.file;
      images[path] = {path, variant.empty() ? record.variant : variant, record};
    }
    std::ranges::copy(manifest.substitutions, std::back_inserter(listing.substitutions));
    for (const fs::path& path : visible_entries(level)) {
      if (images.contains(path) || fs::is_directory(path)) continue;
      if (is_named_as_image(path) || holds_images(map, path)) images[path] = {path, variant};
    }
  };
  add_level(folder, "");
  for (const fs::path& path : visible_entries(folder)) {
    if (fs::is_directory(path)) add_level(path, path.filename());
  }
  for (auto& [path, image] : images) listing.images.push_back(std::move(image));
  return listing;
}

void check_recorded_bytes(const TargetMap& map, const FolderImage& image) {
  if (!image.record) return;
  const std::string cure = "; restore it from version control, or build it again";
  if (!fs::exists(image.path)) {
    fail(Fault::kBadInput, image.path.string(), ": missing, though the manifest lists it", cure);
  }
  const std::string bytes = read_file(image.path);
  if (content_hash(bytes) == image.record->hash) return;
  about(image.path.string(), [&] {
    // Where the bytes are no image at all, the reader knows the cause better.
    read_loadable_image(map, bytes, image.path.filename().string());
    fail(Fault::kBadInput, "it differs from the image that the manifest lists", cure);
  });
}

std::vector<FoundImage> read_folder_image(const TargetMap& map, const FolderImage& image) {
  check_recorded_bytes(map, image);
  std::vector<FoundImage> images;
  scan_file(map, image.path, [&](FoundImage found) { images.push_back(std::move(found)); });
  about(image.path.string(), [&] {
    if (images.empty()) fail(Fault::kBadInput, "it holds no GPU image; take it out");
    for (const FoundImage& found : images) {
      const std::string unloadable = found.read_info().unloadable;
      if (!unloadable.empty()) fail(Fault::kBadInput, unloadable);
    }
  });
  return images;
}

}  // namespace devbin
