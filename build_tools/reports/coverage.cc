#include "build_tools/reports/coverage.h"

#include <algorithm>
#include <map>
#include <set>

#include "targets/error.h"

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
  CoverageCell cell{support(loadable[0]), best.target, best.rule.least_driver};
  for (const size_t index : loadable) {
    if (support(index) != cell.support) continue;
    cell.least_driver = std::min(cell.least_driver, module.candidates[index].rule.least_driver);
  }
  cell.least_driver = std::max(cell.least_driver, first_driver);
  return cell;
}

}  // namespace

bool CoverageRow::serves_all() const {
  return std::ranges::none_of(cells, [](const CoverageCell& cell) { return cell.target.empty(); });
}

Driver CoverageRow::least_driver() const {
  Driver least;
  for (const CoverageCell& cell : cells) least = std::max(least, cell.least_driver);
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

}  // namespace devbin
