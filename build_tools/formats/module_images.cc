#include "build_tools/formats/module_images.h"

#include <algorithm>

#include "support/report.h"

namespace devbin {

std::vector<size_t> ModuleImages::loadable_on(const DeviceModel& device) const {
  std::vector<size_t> ranked = rank_candidates(candidates, device);
  std::erase_if(ranked, [this](size_t index) { return !rejections[index].empty(); });
  return ranked;
}

std::string ModuleImages::explain_no_match(const DeviceModel& device) const {
  const std::string message =
      devbin::explain_no_match(printable(name), candidates, device, rejections);
  std::vector<std::string> lines;
  for (const std::string_view line : split(message, "\n")) lines.push_back(printable(line));
  return join(lines, "\n");
}

Driver first_driver_of(const TargetMap& map, const DeviceModel& device) {
  const std::vector<KnownDevice> all = map.devices();
  const auto known = std::ranges::find(all, device.name, &KnownDevice::name);
  return known != all.end() ? known->first_driver : Driver{};
}

std::string why_driver_is_too_old(const TargetMap& map, const DeviceModel& device) {
  const Driver first = first_driver_of(map, device);
  if (device.driver.version == Version{} || device.driver.version >= first.version) return "";
  return concat("driver ", device.driver.text(), " does not run ", device.name, "; that needs ",
                first.text(), " or newer");
}

ImageInfo read_info_if_present(const FoundImage& image) {
  try {
    return image.read_info();
  } catch (const Failure& failure) {
    if (failure.fault() != Fault::kNoMatch) throw;
    return {.target = image.target, .rule = image.rule, .unloadable = failure.what()};
  }
}

void add_to_modules(std::vector<ModuleImages>& modules, const FoundImage& image, bool examine,
                    bool keep_kernels) {
  const std::string name = image.qualified_module();
  if (modules.empty() || modules.back().name != name ||
      modules.back().container != image.container) {
    modules.push_back({.name = name,
                       .container = image.container,
                       .for_linker = image.for_linker,
                       .in_linked_file = image.in_linked_file,
                       .has_module_name = image.has_module_name});
  }
  ImageInfo info =
      examine ? read_info_if_present(image) : ImageInfo{.target = image.target, .rule = image.rule};
  ModuleImages& module = modules.back();
  module.candidates.push_back({info.target.name, info.rule});
  module.rejections.push_back(image.for_linker ? "" : info.unloadable);
  module.details.push_back({info.target, image.attributes, info.needs_jit});
  module.is_empty &= info.is_empty;
  if (!keep_kernels) return;
  for (ImageKernel& kernel : info.kernels) {
    module.details.back().kernels.push_back(std::move(kernel.info.name));
  }
}

void mark_optional_modules(std::vector<ModuleImages>& modules) {
  // With separable compilation, the linked image is the one that the driver loads. If that is
  // empty, the device link was for the wrong SM and the kernels really are missing.
  const auto needs_device_link = [](const ModuleImages& module) {
    return module.for_linker && !module.is_empty;
  };
  if (std::ranges::any_of(modules, needs_device_link)) return;
  if (std::ranges::all_of(modules, &ModuleImages::is_empty)) return;
  for (ModuleImages& module : modules) module.is_optional = module.is_empty;
}

}  // namespace devbin
