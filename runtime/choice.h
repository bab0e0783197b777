// Goes through a module's images for a device, best first, until one can be used.
#pragma once

#include <functional>

#include "runtime/open_pack.h"

namespace devbin {

/// Calls `use` on each image that fits until one call returns. After ImageRejected, or if the
/// side file is missing, the next is tried; if none is left, the error lists every attempt. Any
/// other failure ends the search, so that a passing fault never selects a slower image for good.
void use_best_image(const OpenPack& pack, const ModuleName& name, const DeviceModel& device,
                    const std::function<void(const TocEntry&)>& use);

}  // namespace devbin
