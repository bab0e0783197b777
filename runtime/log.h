// The opt-in log. The runtime prints nowhere else.
#pragma once

#include <string>

namespace devbin {

bool log_is_on();
void write_log(const std::string& message);

}  // namespace devbin
