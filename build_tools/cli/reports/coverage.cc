#include "build_tools/cli/reports/coverage.h"

#include <algorithm>
#include <map>
#include <set>

#include "support/error.h"

namespace devbin {
namespace {

// What the images' targets say of which rows are worth showing.
struct BuiltTargets {
  std::set<std::string> vendors;
  std::map<std::string, std::pair<Target, Rule>> by_name;

  explicit BuiltTargets(std::span<const ModuleImages> modules) {
    for (const ModuleImages& module : modules) {
      for (size_t i = 0; i < module.details.size(); ++i) {
        const Target& target = module.details[i].target;
        if (target.vendor.empty()) continue;
        vendors.insert(target.vendor);
        by_name.try_emplace(target.name, target, module.candidates[i].rule);
      }
    }
  }

  // A GPU with no mode stated takes only neutral code. So where code is built for modes, each is a
  // row, and the bare GPU is one only if some neutral code serves it too.
  std::set<std::string> modes_of(const std::string& device) const {
    std::set<std::string> modes;
    for (const auto& [name, built] : by_name) {
      if (list_has_device(built.second.serves, device)) modes.insert(built.second.features);
    }
    return modes.empty() ? std::set<std::string>{""} : modes;
  }
};

std::vector<KnownDevice> devices_to_show(const TargetMap& map, const BuiltTargets& built) {
  std::vector<KnownDevice> devices = map.devices();
  std::erase_if(devices, [&](const auto& known) { return !built.vendors.contains(known.vendor); });
  for (const auto& [name, pair] : built.by_name) {
    const auto& [target, rule] = pair;
    if (rule.generic.empty() &&
        std::ranges::count(devices, target.processor, &KnownDevice::name) == 0) {
      devices.push_back({target.vendor, target.processor});
    }
  }
  return devices;
}

std::vector<CoverageRow> list_coverage_rows(const TargetMap& map, const BuiltTargets& built) {
  std::vector<CoverageRow> rows;
  for (const KnownDevice& known : devices_to_show(map, built)) {
    for (const std::string& modes : built.modes_of(known.name)) {
      DeviceModel device = map.device(known.name);
      for (const std::string_view mode : split(modes, " ")) device.features.emplace_back(mode);
      rows.push_back({std::move(device), known.products});
    }
  }
  return rows;
}

void mark_required(const TargetMap& map, const DeviceModel& device,
                   std::vector<CoverageRow>& rows) {
  auto row = std::ranges::find(rows, device.text(), [](auto& each) { return each.device.text(); });
  if (row == rows.end()) {
    const std::vector<KnownDevice> all = map.devices();
    const auto known = std::ranges::find(all, device.name, &KnownDevice::name);
    row = rows.insert(row,
                      {device, known != all.end() ? known->products : decltype(row->products){}});
  }
  row->required = true;
}

CoverageCell work_out_cell(const ModuleImages& module, const DeviceModel& device,
                           const Driver& first_driver) {
  const auto support = [&](size_t index) {
    return module.details[index].needs_jit ? std::string("JIT") : "native";
  };
  const std::vector<size_t> loadable = module.loadable_on(device);
  if (loadable.empty()) return {};
  const Candidate& best = module.candidates[loadable[0]];
  CoverageCell cell{support(loadable[0]), best.target, minimum_driver(best.rule, device)};
  for (const size_t index : loadable) {
    if (support(index) != cell.support) continue;
    cell.minimum_driver =
        std::min(cell.minimum_driver, minimum_driver(module.candidates[index].rule, device));
  }
  cell.minimum_driver = std::max(cell.minimum_driver, first_driver);
  return cell;
}

}  // namespace

Driver CoverageRow::minimum_driver() const {
  Driver least;
  for (const CoverageCell& cell : cells) least = std::max(least, cell.minimum_driver);
  return least;
}

std::vector<CoverageRow> work_out_coverage(const TargetMap& map,
                                           std::span<const ModuleImages> modules,
                                           std::span<const DeviceModel> required,
                                           const Driver& driver) {
  std::vector<CoverageRow> rows = list_coverage_rows(map, BuiltTargets(modules));
  for (const DeviceModel& device : required) mark_required(map, device, rows);

  std::set<std::string> families;
  for (CoverageRow& row : rows) {
    const std::string family = row.device.driver.family;
    if (!family.empty() && (driver.family.empty() || driver.family == family)) {
      set_driver(row.device, {family, driver.version});
      families.insert(family);
    }
    row.cells.resize(modules.size());
    if (!why_driver_is_too_old(map, row.device).empty()) continue;
    const Driver first_driver = first_driver_of(map, row.device);
    for (size_t i = 0; i < modules.size(); ++i) {
      row.cells[i] = work_out_cell(modules[i], row.device, first_driver);
    }
  }
  if (driver.version != Version{} && families.size() != 1) {
    fail(Fault::kUsage, "driver '", driver.text(),
         "' must be that of just one vendor in the file; ", "write it like cuda-12.4 or rocm-6.3");
  }
  return rows;
}

std::vector<size_t> missing_modules(std::span<const ModuleImages> modules, const CoverageRow& row) {
  std::vector<size_t> missing;
  for (size_t i = 0; i < modules.size(); ++i) {
    if (row.cells[i].target.empty() && !modules[i].is_optional) missing.push_back(i);
  }
  return missing;
}

KernelCoverage find_kernel_coverage(std::span<const ModuleImages> modules, const CoverageRow& row) {
  struct Kernel {
    bool available = false;
    std::set<std::string_view> targets;
  };
  // A library may put each architecture's copy of a kernel in a container of its own, so there the
  // name alone identifies it. In a pack, the caller names the module too.
  std::map<std::pair<std::string_view, std::string_view>, Kernel> kernels;
  for (size_t i = 0; i < modules.size(); ++i) {
    const ModuleImages& module = modules[i];
    const std::string_view scope = module.has_module_name ? std::string_view(module.name) : "";
    // In a linked file, relocatable code is a leftover: only what the device link made of it runs.
    const bool loads =
        !row.cells[i].target.empty() && !(module.for_linker && module.in_linked_file);
    const size_t chosen = loads ? module.loadable_on(row.device).front() : module.details.size();
    for (size_t image = 0; image < module.details.size(); ++image) {
      for (const std::string& name : module.details[image].kernels) {
        Kernel& kernel = kernels[{scope, name}];
        kernel.available |= image == chosen;
        kernel.targets.insert(module.candidates[image].target);
      }
    }
  }

  KernelCoverage coverage;
  std::map<std::set<std::string_view>, std::vector<std::string>> names_by_targets;
  for (const auto& [key, kernel] : kernels) {
    const auto& [scope, name] = key;
    if (kernel.available) {
      ++coverage.available;
    } else {
      names_by_targets[kernel.targets].push_back(concat(scope, scope.empty() ? "" : ": ", name));
    }
  }
  for (auto& [targets, names] : names_by_targets) {
    coverage.missing.push_back({{targets.begin(), targets.end()}, std::move(names)});
  }
  std::ranges::stable_sort(coverage.missing, std::greater(),
                           [](const MissingKernels& group) { return group.names.size(); });
  return coverage;
}

}  // namespace devbin
