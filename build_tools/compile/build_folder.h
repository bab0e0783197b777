// A module's images together with their manifest.
#pragma once

#include "build_tools/compile/build_images.h"

namespace devbin {

/// Makes `folder` hold the plan's images and their manifest; a failure leaves it as it was. Of
/// other files it removes only the images that its earlier manifest listed. `amend` may change
/// each record before it is written.
std::vector<BuiltImage> build_folder(Toolchains& toolchains, const Plan& plan,
                                     const fs::path& folder, const BuildOptions& options,
                                     const std::function<void(ImageRecord&)>& amend = {});

}  // namespace devbin
