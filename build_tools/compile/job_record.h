// How a build is written into a manifest. `devbin build` and the CMake functions both go through
// here, so that each accepts the other's directories.
#pragma once

#include <span>

#include "build_tools/compile/build_images.h"
#include "build_tools/manifest/manifest.h"

namespace devbin {

Recipe recipe_of(const ImageJob& job);

ImageRecord record_job(const ImageJob& job, const BuiltImage& built);

/// `built` is what build_images() gave for the plan's jobs.
Manifest manifest_of(const Plan& plan, std::span<const BuiltImage> built);

}  // namespace devbin
