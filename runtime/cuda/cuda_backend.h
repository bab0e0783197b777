// NVIDIA GPUs, through the driver API. A device's native handle is a CUcontext.
#pragma once

#include "runtime/backend.h"

namespace devbin {

std::unique_ptr<Backend> open_cuda_backend();

}  // namespace devbin
