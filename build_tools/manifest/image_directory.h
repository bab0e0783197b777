// A directory of one module's images, with each variant in a subdirectory.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "build_tools/formats/scan.h"
#include "build_tools/manifest/manifest.h"

namespace devbin {

/// An image, or a container of several: read it with scan_file().
struct DirectoryImage {
  fs::path path;
  std::string variant;
  /// From the manifest, with the image's exclusions and attributes; none for a file from elsewhere.
  std::optional<ImageRecord> record;
};

struct ImageDirectory {
  std::vector<DirectoryImage> images;  ///< Sorted by path.
  std::vector<Substitution> substitutions;
};

/// What the manifests of the directory and its subdirectories list, whether or not it is there, and
/// every other file that is an image by its name or content, valid or not. Recorded containers and
/// hidden files are skipped, and deeper directories with a note. Throws kBadInput for an invalid
/// variant or exclusion.
ImageDirectory list_image_directory(const TargetMap& map, const fs::path& directory);

struct TreeImage {
  DirectoryImage image;
  /// Relative to the tree, without its extension. It ends with a slash if the file's name does not
  /// name a module: it is <triple>--<target>, or its directory has a manifest.
  fs::path name;
};

/// The same for a tree of any depth, in order of path.
std::vector<TreeImage> list_image_tree(const TargetMap& map, const fs::path& directory);

/// Throws kBadInput if the directory cannot be read.
std::vector<fs::path> sorted_entries(const fs::path& directory);

/// Throws kBadInput, with the file, the cause and the fix, if the file is missing or is not the
/// one that its manifest describes.
void check_recorded_bytes(const TargetMap& map, const DirectoryImage& image);

/// The name of the module in this directory, unless the user specifies one.
std::string module_name_of_directory(const fs::path& directory);

/// scan_file() for a directory: its images are one module, with the manifest's exclusions and
/// attributes, as `devbin pack` would read them.
void scan_image_directory(const TargetMap& map, const fs::path& directory, const VisitImage& visit);

/// The images in the file that go into a pack. Throws as check_recorded_bytes() does, and for an
/// image that cannot be packed.
std::vector<DeviceImage> read_directory_image(const TargetMap& map, const DirectoryImage& image);

}  // namespace devbin
