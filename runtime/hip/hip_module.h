// A code object, loaded on one HIP device.
#pragma once

#include "runtime/backend.h"
#include "runtime/hip/hip_api.h"

namespace devbin {

/// `hip` and the bytes of `image` must outlive the result.
std::unique_ptr<LoadedImage> load_hip_module(const HipApi& hip, int device, std::string_view image);

}  // namespace devbin
