// What one device binary says about itself.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "runtime/pack/kernel_table.h"
#include "targets/target_map.h"

namespace devbin {

using Attributes = std::vector<std::pair<std::string, std::string>>;

struct KernelResources {
  uint32_t registers = 0;  ///< For each thread: on AMD, the vector registers.
  uint32_t shared_bytes = 0;
  uint32_t scratch_bytes = 0;
};

struct ImageKernel {
  KernelInfo info;
  std::optional<KernelResources> resources;  ///< Only a GPU's machine code has them.
};

struct ImageInfo {
  Target target;
  Rule rule;  ///< The target's, with the minimum driver that these bytes need.
  std::vector<ImageKernel> kernels;  ///< Sorted by name.
  std::string unloadable;  ///< Why no driver would take it, with the fix; empty if it is sound.
  bool needs_jit = false;  ///< The driver compiles it as it loads it.
  /// It has no kernels and no variables, like the image that nvcc's link step adds to a program.
  bool is_empty = false;
  /// Why devbin does not ship it although a driver would load it, with the fix; usually empty.
  std::string unsupported;

  /// Why it cannot go into a pack; empty if it can.
  const std::string& rejection() const { return unloadable.empty() ? unsupported : unloadable; }
};

/// Reads a bare image. `file_name`, which may be empty, adds what content cannot show; one that
/// contradicts the content is an error. Throws kBadInput with the cause and the fix, not the path.
ImageInfo read_image(const TargetMap& map, std::string_view bytes, std::string_view file_name);

/// The same, but an image that cannot go into a pack is an error too.
ImageInfo read_loadable_image(const TargetMap& map, std::string_view bytes,
                              std::string_view file_name);

}  // namespace devbin
