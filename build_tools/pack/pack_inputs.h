// From the arguments of `devbin pack` to the images of a pack.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "build_tools/pack/pack_writer.h"
#include "support/files.h"

namespace devbin {

/// Each argument is [MODULE[@VARIANT]=]PATH. Copies of one image count once. Throws kBadInput for
/// an image that no driver would load, and kFailed for a stale one. With `as_trees`, each
/// file in a directory is named by module_name_in_tree(), after MODULE if there is one.
std::vector<DeviceImage> gather_pack_images(const TargetMap& map,
                                            std::span<const std::string> arguments,
                                            const fs::path& output, uint32_t jobs,
                                            bool as_trees = false);

/// `argument` is [MODULE[@VARIANT]=]DEVICES.
void apply_exclusion(const TargetMap& map, std::string_view argument,
                     std::span<DeviceImage> images);

/// `argument` is [MODULE[@VARIANT]:]KEY=VALUE.
void apply_attribute(std::string_view argument, std::span<DeviceImage> images);

}  // namespace devbin
