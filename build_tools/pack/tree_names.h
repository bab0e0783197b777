// The names of the modules that `devbin pack --tree` makes.
#pragma once

#include <span>
#include <string>

#include "build_tools/formats/image.h"
#include "support/files.h"

namespace devbin {

/// The relative `path` of a file with these images, less their target, with dots for slashes.
/// `path` has no extension. gfx942/ops/gemm is "ops.gemm", and gemm_sm_80 and gemm_80 are "gemm".
/// Empty if nothing is left. Throws kBadInput if a directory is named for another target.
std::string module_name_in_tree(const TargetMap& map, const fs::path& path,
                                std::span<const DeviceImage> images);

}  // namespace devbin
