// From paths on the command line, which may be directories, to the inputs that are read.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "support/files.h"
#include "targets/target_map.h"

namespace devbin {

struct InputPath {
  fs::path path;
  /// Read it with scan_image_directory(), and not with scan_file(). Such a directory has a
  /// manifest, or only bare images: one for each target, in it or in a variant's subdirectory.
  bool is_module_directory = false;
};

/// Other directories are searched recursively, in order of name, for files that may hold images.
/// A file with several names is listed once. Throws kBadInput for a directory that cannot be read.
std::vector<InputPath> find_input_paths(const TargetMap& map, std::span<const std::string> paths);

}  // namespace devbin
