// Huawei's Ascend SoCs. No compatibility between any two is promised, so names match whole.
#pragma once

#include <memory>

#include "targets/vendor.h"

namespace devbin {

std::unique_ptr<Vendor> make_ascend_vendor();

}  // namespace devbin
