#include "build_tools/commands/native_devices.h"

namespace devbin {

std::vector<std::string> native_devices() { return {}; }

}  // namespace devbin
