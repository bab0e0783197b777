// This machine's GPUs, for the `native` selector.
#pragma once

#include <string>
#include <vector>

namespace devbin {

/// Their models, without features, through every backend. Pass it to expand_selectors().
std::vector<std::string> native_devices();

}  // namespace devbin
