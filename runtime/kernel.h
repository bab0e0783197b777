// A kernel that is ready to launch, and the checks that come before any driver sees a launch.
#pragma once

#include <atomic>

#include "runtime/device.h"

struct devbin_kernel {
  devbin_kernel(devbin::KernelInfo described, devbin::LoadedImage& image, devbin_device& device);
  ~devbin_kernel() { unload(); }
  void unload() { delete loaded.exchange(nullptr); }

  devbin_device& device;
  const devbin::KernelInfo info;
  /// Owned. Null from an unload of the module until the kernel is looked up again.
  std::atomic<devbin::LoadedKernel*> loaded;
  const devbin::LaunchLimits limits;
};
