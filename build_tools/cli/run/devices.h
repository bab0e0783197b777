// This machine's devices, as the runtime reports them.
#pragma once

#include <devbin/devbin.h>

#include <string>
#include <vector>

#include "targets/match.h"

namespace devbin {

struct BackendName {
  const char* name;
  bool is_gpu;
};

/// The runtime's backends, in its order of preference. The CPU comes last.
std::vector<BackendName> backend_names();

/// Throws the runtime's last error, unless `status` is DEVBIN_OK.
void check_status(devbin_status status);

struct OpenedDevices {
  std::vector<devbin_device*> devices;
  std::string problem;  ///< The message of the last call that failed.
  bool broken = false;  ///< The driver is installed but fails.
};

/// A device that fails to open does not hide the others.
OpenedDevices open_devices(const char* backend);

/// Runs fill, copy and timestamp at unaligned addresses, and returns the target of their image.
/// It is weak because the first-stage tool, which builds these kernels, is linked without it.
[[gnu::weak]] std::string run_builtins(devbin_device* device);

struct ListedDevice {
  std::string name;  ///< As devbin_device_get() takes it.
  DeviceModel model;
};

struct DeviceList {
  std::vector<ListedDevice> devices;
  std::string error;  ///< Set if the driver is installed and fails, for all devices or for some.
};

/// Unlike open_devices(), this creates no context, so it takes no GPU memory and also sees a GPU
/// that another process holds exclusively.
DeviceList list_devices(const char* backend);

/// Waits until it can lock `count` of `devices` at once, so that waiting tests cannot deadlock, and
/// returns those. The locks survive exec, and are released however the process ends.
std::vector<std::string> lock_devices(std::string_view vendor,
                                      const std::vector<std::string>& devices, size_t count);

/// Their models, without features, through every backend. Pass it to expand_selectors().
std::vector<std::string> native_devices();

}  // namespace devbin
