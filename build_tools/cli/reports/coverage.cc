#include "build_tools/cli/reports/coverage.h"

#include <algorithm>
#include <map>
#include <set>

#include "build_tools/formats/demangle.h"
#include "build_tools/formats/names.h"
#include "support/error.h"
#include "support/report.h"

namespace devbin {
namespace {

// The images' targets, which decide the rows to show.
struct BuiltTargets {
  std::set<std::string> vendors;
  std::map<std::string, std::pair<Target, Rule>> by_name;

  explicit BuiltTargets(std::span<const ModuleImages> modules) {
    for (const ModuleImages& module : modules) {
      for (const DeviceImage& image : module.images) {
        if (image.target.vendor.empty()) continue;
        vendors.insert(image.target.vendor);
        by_name.try_emplace(image.target.name, image.target, image.rule);
      }
    }
  }

  // A GPU with no target features stated loads only feature-neutral code. So each feature set that
  // code is built for is a row, and the plain GPU is a row only if neutral code runs on it too.
  std::set<std::string> feature_sets(const std::string& device) const {
    std::set<std::string> sets;
    for (const auto& [name, built] : by_name) {
      if (list_has_device(built.second.serves, device)) sets.insert(built.second.features);
    }
    return sets.empty() ? std::set<std::string>{""} : sets;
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
    for (const std::string& features : built.feature_sets(known.name)) {
      DeviceModel device = map.device(known.name);
      for (const std::string_view each : split(features, " ")) device.features.emplace_back(each);
      rows.push_back({std::move(device), known.products});
    }
  }
  return rows;
}

void mark_required(const TargetMap& map, const DeviceModel& device,
                   std::vector<CoverageRow>& rows) {
  auto row = std::ranges::find(rows, device.text(), [](auto& each) { return each.device.text(); });
  if (row == rows.end()) {
    row = rows.insert(row, {device, known_device(map, device).products});
  }
  row->required = true;
}

CoverageCell compute_cell(const ModuleImages& module, const DeviceModel& device,
                          const Driver& first_driver) {
  const auto support = [&](size_t index) {
    return module.images[index].needs_jit ? Support::kJit : Support::kNative;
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
  Driver newest;
  for (const CoverageCell& cell : cells) newest = std::max(newest, cell.minimum_driver);
  return newest;
}

std::vector<CoverageRow> compute_coverage(const TargetMap& map,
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
    const Driver first_driver = known_device(map, row.device).first_driver;
    for (size_t i = 0; i < modules.size(); ++i) {
      row.cells[i] = compute_cell(modules[i], row.device, first_driver);
    }
  }
  if (driver.version != Version{} && families.size() != 1) {
    fail(Fault::kUsage, "driver '", driver.text(),
         "' must match exactly one vendor in the file; write it like cuda-12.4 or rocm-6.3");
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
  // name and the file identify it. In a pack, the caller names the module too.
  std::map<std::array<std::string_view, 3>, Kernel> kernels;
  for (size_t i = 0; i < modules.size(); ++i) {
    const ModuleImages& module = modules[i];
    const std::string_view scope =
        module.origin().has_module_name ? std::string_view(module.name) : "";
    // In a linked file, relocatable code is a leftover: only what the device link made of it runs.
    const bool loads = !row.cells[i].target.empty() &&
                       !(module.origin().for_linker && module.origin().in_linked_file);
    const size_t chosen = loads ? module.loadable_on(row.device).front() : module.images.size();
    for (size_t image = 0; image < module.images.size(); ++image) {
      for (const ImageKernel& each : module.images[image].kernels) {
        Kernel& kernel = kernels[{module.origin().input, scope, each.info.name}];
        kernel.available |= image == chosen;
        kernel.targets.insert(module.candidates[image].target);
      }
    }
  }

  KernelCoverage coverage;
  std::map<std::set<std::string_view>, std::vector<std::string>> names_by_targets;
  for (const auto& [key, kernel] : kernels) {
    const auto& [input, scope, name] = key;
    if (kernel.available) {
      ++coverage.available;
    } else {
      names_by_targets[kernel.targets].push_back(
          concat(scope, scope.empty() ? "" : ": ", name_of_symbol(name)));
    }
  }
  for (auto& [targets, names] : names_by_targets) {
    coverage.missing.push_back({{targets.begin(), targets.end()}, std::move(names)});
  }
  std::ranges::stable_sort(coverage.missing, std::greater(),
                           [](const MissingKernels& group) { return group.names.size(); });
  return coverage;
}

namespace {

constexpr size_t kMaxModuleColumns = 6;

// The modules of each column. A library has hundreds, so beyond a few, equal columns are merged.
std::vector<std::vector<size_t>> coverage_columns(size_t modules,
                                                  std::span<const CoverageRow> rows) {
  std::vector<std::vector<size_t>> columns;
  std::map<std::string, size_t> column_by_support;
  for (size_t module = 0; module < modules; ++module) {
    std::string support = modules <= kMaxModuleColumns ? concat(module) : "";
    for (const CoverageRow& row : rows) support += support_name(row.cells[module].support);
    const auto [column, is_new] = column_by_support.try_emplace(support, columns.size());
    if (is_new) columns.emplace_back();
    columns[column->second].push_back(module);
  }
  return columns;
}

TextTable module_count_table(std::span<const CoverageRow> rows) {
  TextTable table{{"GPU", "native modules", "JIT", "none"}};
  for (const CoverageRow& row : rows) {
    std::vector<std::string>& line = table.emplace_back(1, row.device.text());
    for (const Support support : {Support::kNative, Support::kJit, Support::kNone}) {
      line.push_back(concat(std::ranges::count(row.cells, support, &CoverageCell::support)));
    }
  }
  return table;
}

TextTable module_column_table(std::span<const ModuleImages> modules,
                              std::span<const CoverageRow> rows,
                              std::span<const std::vector<size_t>> columns) {
  TextTable table{{"GPU"}};
  for (const std::vector<size_t>& column : columns) {
    table[0].push_back(
        concat(modules[column[0]].name,
               column.size() > 1 ? concat(" and ", column.size() - 1, " more") : ""));
  }
  for (const CoverageRow& row : rows) {
    std::vector<std::string>& line = table.emplace_back(1, row.device.text());
    for (const std::vector<size_t>& column : columns) {
      line.push_back(support_name(row.cells[column[0]].support));
    }
  }
  return table;
}

}  // namespace

TextTable coverage_table(std::span<const ModuleImages> modules, std::span<const CoverageRow> rows) {
  constexpr size_t kMaxSharedColumns = 3;  // Their headings are long.
  const std::vector<std::vector<size_t>> columns = coverage_columns(modules.size(), rows);
  TextTable table = modules.size() > kMaxModuleColumns && columns.size() > kMaxSharedColumns
                        ? module_count_table(rows)
                        : module_column_table(modules, rows, columns);
  table[0].insert(table[0].end(), {"minimum driver", "products"});
  for (size_t i = 0; i < rows.size(); ++i) {
    table[i + 1].insert(table[i + 1].end(),
                        {rows[i].minimum_driver().text(), join(rows[i].products, ", ")});
  }
  return table;
}

std::string describe_kernel_coverage(std::string_view device, const KernelCoverage& coverage) {
  constexpr size_t kMaxGroups = 8;
  constexpr size_t kMaxNames = 16;
  size_t missing = 0;
  for (const MissingKernels& group : coverage.missing) missing += group.names.size();
  std::string text =
      concat(device, coverage.available > 0 ? ": yes" : ": no", ", it runs ", coverage.available,
             " of ", count_of(coverage.available + missing, "kernel"));
  if (missing == 0) return text + ".\n";

  text += concat(". It lacks ", missing, ":\n");
  const auto groups =
      std::span(coverage.missing).first(std::min(coverage.missing.size(), kMaxGroups));
  const bool names_all = missing <= kMaxNames && groups.size() == coverage.missing.size();
  for (const auto& [targets, names] : groups) {
    text += concat("- ", names.size(), " built for ", printable(join(targets, ", ")),
                   names_all || names.size() == 1 ? ":\n" : ", such as:\n");
    for (const std::string& name : std::span(names).first(names_all ? names.size() : 1)) {
      text += concat("  - `", printable(shorten_name(name)), "`\n");
    }
    missing -= names.size();
  }
  if (missing > 0) text += concat("- ", missing, " built for other targets\n");
  return names_all ? text : text + "\nUse --json for every name.\n";
}

}  // namespace devbin
