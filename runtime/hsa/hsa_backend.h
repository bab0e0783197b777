// AMD GPUs through ROCr alone: devbin writes the dispatch packets itself.
#pragma once

#include "runtime/backend.h"

namespace devbin {

std::unique_ptr<Backend> open_hsa_backend();

}  // namespace devbin
