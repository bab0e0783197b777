// Finds the images in any file: an image, a pack, a vendor's container, or a host executable,
// library, object, archive or zip file that holds these.
#pragma once

#include <filesystem>
#include <functional>

#include "build_tools/formats/image.h"

namespace devbin {

using VisitImage = std::function<void(DeviceImage)>;

/// Calls `visit` for each image, in file order, but with a host file's loose images last. The
/// images of a module and variant are adjacent. Reports a note for code that is not an image.
/// Throws kBadInput, naming the file.
void scan_file(const TargetMap& map, const std::filesystem::path& file, const VisitImage& visit);

/// The same, for bytes that are treated as the content of `file`.
void scan_bytes(const TargetMap& map, const SharedBytes& bytes, const std::filesystem::path& file,
                const VisitImage& visit);

/// Whether a file in a directory or a zip file is worth a scan, from its name and its first
/// kMemberHeadSize bytes. Also true if it is named as an image, so that a damaged one is reported.
bool may_hold_images(const std::filesystem::path& name, std::string_view head);

// For zip_scan.cc:

/// A file, or a member of a zip file.
struct FileSource {
  std::filesystem::path file;  ///< On disk.
  std::filesystem::path name;  ///< It names the modules, and may state a target.
  std::string shown_name;      ///< For messages: "k.whl: k/libk.so".
  int depth = 0;               ///< The zip files around it.
  bool is_mapped = false;      ///< Its bytes are a MappedFile's, so their pages can be released.
  /// The directory to look in for a side file of a pack. Throws kNoMatch if there is none.
  std::function<std::string(std::string_view side_file)> side_directory;
};

void scan_source(const TargetMap& map, const SharedBytes& bytes, const FileSource& source,
                 const VisitImage& visit);

/// Throws kBadInput if a container inside `depth` others is past the limit.
void check_container_depth(int depth);

}  // namespace devbin
