#include "build_tools/running/devices.h"

#include "targets/error.h"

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

}  // namespace

void check_status(devbin_status status) {
  if (status != DEVBIN_OK) fail(fault_of_status(status), devbin_last_error());
}

BackendSurvey survey_backend(const char* backend) {
  BackendSurvey survey;
  const auto succeeded = [&](devbin_status status) {
    if (status == DEVBIN_OK) return true;
    survey.problem = devbin_last_error();
    survey.broken |= status != DEVBIN_NO_DRIVER && status != DEVBIN_NO_DEVICE;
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

void refuse_broken_drivers(std::string_view cure) {
  for (const char* backend : kGpuBackends) {
    const BackendSurvey survey = survey_backend(backend);
    if (survey.broken) fail(Fault::kDriver, survey.problem, "; mend the driver, or ", cure);
  }
}

}  // namespace devbin
