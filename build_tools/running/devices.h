// This machine's devices, as the tool sees them through the runtime's API.
#pragma once

#include <devbin/devbin.h>

#include <array>
#include <string>
#include <vector>

namespace devbin {

inline constexpr std::array<const char*, 3> kGpuBackends = {"cuda", "hip", "hsa"};

/// Throws the runtime's last error, unless `status` is DEVBIN_OK.
void check_status(devbin_status status);

struct BackendSurvey {
  std::vector<devbin_device*> devices;
  devbin_status status = DEVBIN_OK;  ///< Of the last call that failed.
  std::string problem;               ///< Its message.
};

/// A device that fails to open does not hide the others.
BackendSurvey survey_backend(const char* backend);

}  // namespace devbin
