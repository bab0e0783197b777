// Makes a linked CUDA or HIP file smaller. docs/shrinking.md describes both ways.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "build_tools/pack/pack_writer.h"
#include "targets/target_map.h"

namespace devbin {

struct ShrinkOptions {
  std::vector<DeviceModel> keep;  ///< Empty keeps the images of every device.
  bool repack = false;
  PackOptions pack;
  std::string_view shim;  ///< The library that serves a repacked file.
  /// What to install for the side file of a GPU family. Unset outside a wheel.
  std::function<std::string(std::string_view family)> package_of;
};

struct CodeSize {
  size_t count = 0;
  uint64_t bytes = 0;
};

struct ShrunkFile {
  fs::path file;
  std::optional<fs::path> shim;
  std::map<std::string, fs::path> side_files;  ///< By GPU family.

  uint64_t size_before = 0;
  CodeSize images_before;
  CodeSize images_after;                 ///< In the file and in its side files.
  std::map<std::string, CodeSize> left;  ///< The containers that were not shrunk, by reason.
  std::string not_repacked_because;      ///< With the fix; empty if the shim serves the file.
  size_t registered_at_load = 0;         ///< Moved units that the shim does not hold back.
  size_t without_image = 0;              ///< Units with no image for any kept device.
  std::set<std::string> served;          ///< The kept devices for which the file has an image.
};

/// Writes the smaller file under `name`, and all that it needs, into the empty `directory`, and
/// reads it back. Returns nothing if the file has no fatbin or offload bundle section.
/// Throws kBadInput, without the path.
std::optional<ShrunkFile> shrink_file(const TargetMap& map, std::string_view bytes,
                                      const std::string& name, const ShrinkOptions& options,
                                      const fs::path& directory);

}  // namespace devbin
