#include "build_tools/formats/module_images.h"

#include <algorithm>
#include <set>
#include <string>

#include "build_tools/formats/demangle.h"
#include "build_tools/formats/names.h"
#include "support/report.h"

namespace devbin {
namespace {

void drop_unlinked_copies(std::vector<DeviceImage>& images, const std::filesystem::path& file) {
  const auto is_copy = [](const DeviceImage& image) { return image.origin.for_linker; };
  const auto copies = static_cast<size_t>(std::ranges::count_if(images, is_copy));
  if (copies == 0 || copies == images.size()) return;

  std::set<std::string> linked;
  std::set<std::string> relocatable;
  std::set<std::string> linked_targets;
  std::set<std::string> relocatable_targets;
  for (const DeviceImage& listed : images) {
    const DeviceImage image = examine(listed);
    for (const ImageKernel& kernel : image.kernels) {
      (is_copy(image) ? relocatable_targets : linked_targets).insert(image.target.name);
      (is_copy(image) ? relocatable : linked).insert(kernel.info.name);
    }
  }
  std::vector<std::string> lost;
  std::ranges::set_difference(relocatable, linked, std::back_inserter(lost));
  if (!lost.empty() && lost.size() == relocatable.size()) return;
  std::vector<std::string> lost_targets;
  std::ranges::set_difference(relocatable_targets, linked_targets,
                              std::back_inserter(lost_targets));

  std::erase_if(images, is_copy);
  std::string note = concat(file.string(), ": skipped ", count_of(copies, "unlinked image"),
                            " from separable compilation, and took the linked ones");
  if (!lost_targets.empty()) note += concat("; none is linked for ", join(lost_targets, ", "));
  for (std::string& symbol : lost) symbol = name_of_symbol(symbol);
  if (!lost.empty()) note += concat("; the device link left out ", summarize_names(lost));
  report_note(printable(note));
}

void drop_empty_containers(std::vector<DeviceImage>& images) {
  if (images.empty() || images.front().origin.container == images.back().origin.container) return;
  std::set<uint64_t> with_code;
  for (const DeviceImage& image : images) {
    if (with_code.contains(image.origin.container)) continue;
    if (image.origin.has_module_name || !may_be_empty(image) || !examine(image).is_empty) {
      with_code.insert(image.origin.container);
    }
  }
  if (with_code.empty()) return;
  std::erase_if(images, [&](const DeviceImage& image) {
    return !with_code.contains(image.origin.container);
  });
}

}  // namespace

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

void DistinctModules::keep_apart(DeviceImage& image) {
  ImageOrigin& origin = image.origin;
  origin.container =
      containers_.try_emplace({origin.input, origin.container}, containers_.size() + 1)
          .first->second;
  const auto [name, is_new] = names_.try_emplace({origin.input, image.module}, image.module);
  while (is_new && !taken_.insert(name->second).second) {
    name->second = concat(image.module, '-', ++last_numbers_[image.module] + 1);
  }
  image.module = name->second;
}

KnownDevice known_device(const TargetMap& map, const DeviceModel& device) {
  const std::vector<KnownDevice> all = map.devices();
  const auto known = std::ranges::find(all, device.name, &KnownDevice::name);
  return known != all.end() ? *known : KnownDevice{};
}

std::string why_driver_is_too_old(const TargetMap& map, const DeviceModel& device) {
  const Driver first = known_device(map, device).first_driver;
  if (device.driver.version == Version{} || device.driver.version >= first.version) return "";
  return concat("driver ", device.driver.text(), " does not run ", device.name, "; that needs ",
                first.text(), " or newer");
}

void add_to_modules(std::vector<ModuleImages>& modules, DeviceImage image, bool keep_kernels) {
  const std::string name = qualified_module(image);
  if (modules.empty() || modules.back().name != name ||
      modules.back().origin().container != image.origin.container) {
    modules.push_back({name});
  }
  ModuleImages& module = modules.back();
  module.candidates.push_back({image.target.name, image.rule});
  module.rejections.push_back(image.origin.for_linker ? "" : image.unloadable);
  // A library has thousands of images, so their bytes and parameter lists must not stay in memory.
  image.read_bytes = nullptr;
  image.read_facts = nullptr;
  image.variables = {};
  for (ImageKernel& kernel : std::exchange(image.kernels, {})) {
    if (keep_kernels) image.kernels.push_back({{std::move(kernel.info.name)}});
  }
  module.images.push_back(std::move(image));
}

void mark_optional_modules(std::vector<ModuleImages>& modules) {
  // With separable compilation, the linked image is the one that the driver loads. If that is
  // empty, the device link was for the wrong SM and the kernels really are missing.
  std::set<std::string_view> need_device_link;
  for (ModuleImages& module : modules) {
    module.is_optional = std::ranges::all_of(module.images, &DeviceImage::is_empty);
    if (module.origin().for_linker && !module.is_optional) {
      need_device_link.insert(module.origin().input);
    }
  }
  const bool all_are_empty = std::ranges::all_of(modules, &ModuleImages::is_optional);
  for (ModuleImages& module : modules) {
    if (all_are_empty || need_device_link.contains(module.origin().input))
      module.is_optional = false;
  }
}

bool may_be_empty(const DeviceImage& image) {
  constexpr uint64_t kLargestEmptyImage = 16 << 10;
  return image.size <= kLargestEmptyImage;
}

void check_pack_image_count(size_t count) {
  if (count <= kMaxPackImages) return;
  fail(Fault::kBadInput, "a pack holds at most ", kMaxPackImages, " images; make several packs");
}

std::vector<DeviceImage> packable_images(const TargetMap& map, const std::filesystem::path& file,
                                         bool one_module) {
  std::vector<DeviceImage> images;
  scan_file(map, file, [&](DeviceImage image) {
    images.push_back(std::move(image));
    check_pack_image_count(images.size());
  });
  drop_unlinked_copies(images, file);
  if (one_module) drop_empty_containers(images);
  return images;
}

}  // namespace devbin
