// Finds the images in any file: an image, a pack, a vendor's container, or a host executable,
// library, object or archive that holds these.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "build_tools/formats/image.h"

namespace devbin {

/// Bytes, and whatever keeps them in memory.
struct SharedBytes {
  std::string_view view;
  std::shared_ptr<const void> storage;
};

struct FoundImage {
  std::string module;  ///< From a pack; else made from the file's name and the container's place.
  std::string variant;
  Target target;
  Attributes attributes;
  uint64_t size = 0;
  uint64_t stored_size = 0;
  /// Both expand the image only when called, and stay usable after the scan.
  std::function<SharedBytes()> read_bytes;
  /// For an image from a pack, the rule is the pack's own, exclusions included.
  std::function<ImageInfo()> read_info;
};

/// Calls `visit` for each image, in file order. Throws kBadInput, naming the file.
void scan_file(const TargetMap& map, const std::filesystem::path& file,
               const std::function<void(FoundImage)>& visit);

}  // namespace devbin
