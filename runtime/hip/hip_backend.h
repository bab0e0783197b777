// AMD GPUs through HIP 5, 6 or 7.
#pragma once

#include "runtime/backend.h"

namespace devbin {

std::unique_ptr<Backend> open_hip_backend();

}  // namespace devbin
