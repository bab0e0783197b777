// A kernel's fault ends the process on `host` and under ROCm. This gives it a message and a status.
#pragma once

#include <string>

namespace devbin {

/// From now on, a fatal signal prints `message` as the tool's error, and exits with 1.
void report_crashes_as(const std::string& message);

}  // namespace devbin
