#include "build_tools/cli/run/devices.h"

#include "runtime/device.h"
#include "support/error.h"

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
    default:
      return Fault::kDriver;
  }
}

bool is_driver_failure(devbin_status status) {
  return status != DEVBIN_OK && status != DEVBIN_NO_DRIVER && status != DEVBIN_NO_DEVICE;
}

}  // namespace

void check_status(devbin_status status) {
  if (status != DEVBIN_OK) fail(fault_of_status(status), devbin_last_error());
}

BackendSurvey survey_backend(const char* backend) {
  BackendSurvey survey;
  const auto succeeded = [&](devbin_status status) {
    if (status == DEVBIN_OK) return true;
    survey.problem = devbin_last_error();
    survey.broken |= is_driver_failure(status);
    return false;
  };
  size_t count = 0;
  succeeded(devbin_device_count(backend, &count));
  for (size_t ordinal = 0; ordinal < count; ++ordinal) {
    devbin_device* device = nullptr;
    if (succeeded(devbin_device_get(concat(backend, ':', ordinal).c_str(), &device))) {
      survey.devices.push_back(device);
    }
  }
  return survey;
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

}  // namespace devbin
