// This machine's devices, as the tool sees them through the runtime's API.
#pragma once

#include <devbin/devbin.h>

#include <array>
#include <span>
#include <string>
#include <vector>

#include "targets/match.h"

namespace devbin {

inline constexpr std::array kBackends = {"cuda", "hip", "hsa", "host"};
inline constexpr auto kGpuBackends = std::span(kBackends).first<kBackends.size() - 1>();

/// Throws the runtime's last error, unless `status` is DEVBIN_OK.
void check_status(devbin_status status);

struct BackendSurvey {
  std::vector<devbin_device*> devices;
  std::string problem;  ///< The message of the last call that failed.
  bool broken = false;  ///< A driver is there and fails, which is not the same as having none.
};

/// A device that fails to open does not hide the others.
BackendSurvey survey_backend(const char* backend);

struct ListedDevice {
  std::string name;  ///< As devbin_device_get() takes it.
  DeviceModel model;
};

struct DeviceList {
  std::vector<ListedDevice> devices;
  std::string error;  ///< Set if the driver is installed and fails, for all devices or for some.
};

/// Unlike survey_backend(), this creates no context, so it takes no GPU memory and also sees a GPU
/// that another process holds exclusively.
DeviceList list_devices(const char* backend);

}  // namespace devbin
