// Decides which stream each stream is compressed against, across all the modules of one file.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "build_tools/pack/stream_set.h"

namespace devbin {

/// For each stream of `set`, its base or kNoBase. `images` and `side_files` are those of the set.
std::vector<uint32_t> choose_bases(const StreamSet& set, std::span<const DeviceImage> images,
                                   std::span<const std::string> side_files,
                                   const PackOptions& options);

}  // namespace devbin
