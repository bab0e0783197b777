#include "build_tools/cli/run/native_devices.h"

#include "build_tools/cli/run/devices.h"
#include "support/error.h"
#include "support/report.h"

namespace devbin {

std::vector<std::string> native_devices() {
  std::vector<std::string> models;
  std::vector<std::string> errors;
  for (const char* backend : kGpuBackends) {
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
