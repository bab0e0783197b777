// What goes into a pack.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <tuple>
#include <vector>

#include "build_tools/formats/scan.h"

namespace devbin {

struct PackImage {
  std::string module;
  std::string variant;
  Target target;
  Rule rule;
  Attributes attributes;
  std::vector<KernelInfo> kernels;
  std::string origin;  ///< The file that it came from, for messages.
  /// Called more than once, from any thread, so that few images are in memory at a time.
  std::function<SharedBytes()> read_bytes;
  std::string origin_side_file;  ///< Where `origin` is a pack that keeps this image in a side file.
};

enum class Compression { kNone, kFast, kBest };

struct PackOptions {
  Compression compression = Compression::kFast;
  bool side_files = false;
  std::string
      side_file_dir;  ///< Where they are installed, from the directory of the pack's holder.
  bool allow_different_params = false;
  uint32_t jobs = 0;  ///< 0: one for each core.
};

/// No two images of a pack have the same.
inline auto image_identity(const PackImage& image) {
  return std::tie(image.module, image.variant, image.target.name, image.rule.minimum_driver);
}

/// "gemm" or "gemm@small"
inline std::string qualified_module(const PackImage& image) {
  return image.variant.empty() ? image.module : image.module + '@' + image.variant;
}

}  // namespace devbin
