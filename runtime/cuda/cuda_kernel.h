// Launches a CUfunction, with or without attributes.
#pragma once

#include "runtime/cuda/cuda_current.h"

namespace devbin::cuda {

/// What a launch needs to know of its device.
struct GpuTraits {
  LaunchLimits limits;  ///< With all of a block's shared memory as `dynamic_shared`.
  uint32_t multiprocessors = 0;
  bool has_clusters = false;
  bool has_cooperative_launch = false;
};

/// `gpu` outlives the kernel.
std::unique_ptr<LoadedKernel> load_cuda_kernel(const ContextRef& context, const GpuTraits& gpu,
                                               CUmod_st* module, const std::string& name);

}  // namespace devbin::cuda
