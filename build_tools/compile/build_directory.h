// A module's images together with their manifest.
#pragma once

#include "build_tools/compile/build_images.h"

namespace devbin {

/// Makes `directory` hold the plan's images and their manifest; a failed image leaves it as it was.
/// Of other files it removes only those that its earlier manifest listed. `options.emit` may also
/// be "fatbin". `amend` may change each record before it is written. Returns the files that it
/// wrote.
std::vector<fs::path> build_directory(Toolchains& toolchains, const Plan& plan,
                                      const fs::path& directory, BuildOptions options,
                                      const std::function<void(ImageRecord&)>& amend = {});

}  // namespace devbin
