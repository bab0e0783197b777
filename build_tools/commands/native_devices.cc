#include "build_tools/commands/native_devices.h"

#include "build_tools/running/devices.h"
#include "targets/match.h"

namespace devbin {

std::vector<std::string> native_devices() {
  std::vector<std::string> models;
  for (const char* backend : kGpuBackends) {
    for (const devbin_device* device : survey_backend(backend).devices) {
      models.push_back(parse_device_model(devbin_device_get_info(device)->model).name);
    }
  }
  if (models.empty()) refuse_broken_drivers("name the targets");
  return models;
}

}  // namespace devbin
