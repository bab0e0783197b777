// On some backends a fault in a kernel ends the process. This adds a message and an exit status.
#pragma once

#include <string>

namespace devbin {

/// From now on, a fatal signal prints `message` as the tool's error, and exits with 1.
void report_crashes_as(const std::string& message);

}  // namespace devbin
