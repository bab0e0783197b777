// Writes a pack and its side files.
#pragma once

#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "build_tools/formats/image.h"
#include "support/files.h"

namespace devbin {

enum class Compression { kNone, kFast, kBest };

struct PackOptions {
  Compression compression = Compression::kFast;
  bool side_files = false;
  std::string side_file_dir;  ///< Relative to the directory of the file that contains the pack.
  bool allow_different_params = false;
  uint32_t jobs = 0;  ///< 0: one for each core.
  uint32_t format_version = kPackVersion;
};

struct PackStatistics {
  size_t streams = 0;
  size_t compressed_streams = 0;  ///< The others were copied from the previous pack.
};

/// The key that is unique among the images of a pack.
inline auto image_identity(const DeviceImage& image) {
  return std::tie(image.module, image.variant, image.target.name, image.rule.minimum_driver);
}

/// Sorts into the order of the table of contents.
void sort_pack_images(std::span<DeviceImage> images);

/// Throws for an invalid name or attribute, for two images with the same key,
/// and for a kernel whose parameters differ in count or size. Notes kernels that some images lack.
void check_pack_images(std::span<const DeviceImage> sorted, bool allow_different_params);

/// The name of the file, beside `pack`, for this target's images; empty if they stay in the
/// pack.
std::string side_file_name(const fs::path& pack, const Target& target);

/// The same images give the same bytes, in any order and with any number of jobs. Unchanged
/// frames of an existing pack at `path` are reused. Every image is read back before the pack
/// appears. Throws kBadInput for images that conflict.
PackStatistics write_pack(std::vector<DeviceImage> images, const PackOptions& options,
                          const fs::path& path);

}  // namespace devbin
