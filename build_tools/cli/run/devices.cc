#include "build_tools/cli/run/devices.h"

#include "runtime/backend.h"
#include "runtime/device.h"
#include "support/error.h"
#include "support/report.h"

namespace devbin {
namespace {

Fault fault_of_status(devbin_status status) {
  switch (status) {
    case DEVBIN_NO_MATCH:
      return Fault::kNoMatch;
    case DEVBIN_NOT_FOUND:
    case DEVBIN_INVALID_ARGUMENT:
      return Fault::kUsage;
    case DEVBIN_BAD_PACK:
      return Fault::kBadInput;
    case DEVBIN_UNSUPPORTED:
      return Fault::kUnsupported;
    default:
      return Fault::kDriver;
  }
}

bool is_driver_failure(devbin_status status) {
  return status != DEVBIN_OK && status != DEVBIN_NO_DRIVER && status != DEVBIN_NO_DEVICE;
}

}  // namespace

std::vector<BackendName> backend_names() {
  std::vector<BackendName> names;
  for (const BackendEntry& entry : backend_entries()) names.push_back({entry.name, entry.numbered});
  return names;
}

void check_status(devbin_status status) {
  if (status != DEVBIN_OK) fail(fault_of_status(status), devbin_last_error());
}

OpenedDevices open_devices(const char* backend) {
  OpenedDevices opened;
  const auto succeeded = [&](devbin_status status) {
    if (status == DEVBIN_OK) return true;
    opened.problem = devbin_last_error();
    opened.broken |= is_driver_failure(status);
    return false;
  };
  size_t count = 0;
  succeeded(devbin_device_count(backend, &count));
  for (size_t ordinal = 0; ordinal < count; ++ordinal) {
    devbin_device* device = nullptr;
    if (succeeded(devbin_device_get(concat(backend, ':', ordinal).c_str(), &device))) {
      opened.devices.push_back(device);
    }
  }
  return opened;
}

DeviceList list_devices(const char* backend) {
  DeviceList list;
  size_t count = 0;
  const devbin_status status = devbin_device_count(backend, &count);
  if (is_driver_failure(status)) list.error = devbin_last_error();
  for (size_t ordinal = 0; ordinal < count; ++ordinal) {
    const std::string name = concat(backend, ':', ordinal);
    try {
      list.devices.push_back({name, describe_device(backend, ordinal).model});
    } catch (const Failure& failure) {
      list.error = concat(name, ": ", failure.what());
    }
  }
  return list;
}

std::vector<std::string> native_devices() {
  std::vector<std::string> models;
  std::vector<std::string> errors;
  for (const auto& [backend, is_gpu] : backend_names()) {
    if (!is_gpu) continue;
    const DeviceList list = list_devices(backend);
    for (const ListedDevice& device : list.devices) models.push_back(device.model.name);
    if (!list.error.empty()) errors.push_back(list.error);
  }
  for (const std::string& error : errors) {
    if (models.empty()) fail(Fault::kDriver, error, "; fix the driver, or name the targets");
    report_note(concat("'native' may be missing a GPU: ", error));
  }
  return models;
}

}  // namespace devbin
