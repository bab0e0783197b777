// Writes the vendors' containers around decoded images.
#pragma once

#include <span>

#include "runtime/shim/gpu_runtime.h"

namespace devbin::shim {

Container make_fatbin(std::span<const Image> chosen);
Container make_offload_bundle(std::span<const Image> images);

}  // namespace devbin::shim
