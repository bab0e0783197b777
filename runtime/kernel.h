// A kernel that is ready to launch, and the checks that come before any driver sees a launch.
#pragma once

#include <memory>

#include "runtime/backend.h"

struct devbin_kernel {
  devbin_kernel(devbin::KernelInfo described, devbin::LoadedImage& image);

  const devbin::KernelInfo info;
  const std::unique_ptr<devbin::LoadedKernel> loaded;
  const devbin::LaunchLimits limits;
};
