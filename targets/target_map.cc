#include "targets/target_map.h"

#include <algorithm>

#include "builtin_map.h"
#include "support/error.h"
#include "targets/map_file.h"

namespace devbin {

TargetMap::TargetMap() {
#define DEVBIN_VENDOR(name) vendors_.push_back(make_##name##_vendor());
#include "targets/vendors.inc"
#undef DEVBIN_VENDOR
  add_rows(kBuiltinMap, "the built-in map");
}

void TargetMap::add_rows(std::string_view toml, std::string_view file_name) {
  std::vector<std::string> known;
  known.reserve(vendors_.size());
  for (const auto& vendor : vendors_) known.emplace_back(vendor->name());

  std::vector<MapRow> rows = parse_map_file(toml, file_name);
  for (MapRow& row : rows) {
    if (!has_name(known, row.vendor)) {
      row.reject("",
                 concat("unknown vendor '", row.vendor, "'; the vendors are ", join(known, ", ")));
    }
    vendor_named(lower_case(row.vendor)).add(row);
    row.reject_unread_fields();
  }
  for (const MapRow& row : rows) vendor_named(lower_case(row.vendor)).check(row);
}

Vendor& TargetMap::vendor_named(std::string_view name) const {
  return **std::ranges::find_if(vendors_, [&](const auto& each) { return each->name() == name; });
}

std::optional<Target> TargetMap::find_target(std::string_view name) const {
  const std::string lower = lower_case(name);
  for (const auto& vendor : vendors_) {
    if (std::optional<Target> target = vendor->target(lower)) return target;
  }
  return std::nullopt;
}

std::optional<Target> TargetMap::target_of_file_name(std::string_view file_name) const {
  const size_t dashes = file_name.find("--");
  const size_t dot = file_name.rfind('.');
  if (dashes == std::string_view::npos || dot == std::string_view::npos || dot < dashes) {
    return std::nullopt;
  }
  const std::string name(file_name.substr(dashes + 2, dot - dashes - 2));
  std::string with_colons = name;
  std::ranges::replace(with_colons, '_', ':');
  for (const std::string& spelling : {name, with_colons}) {
    try {
      std::optional<Target> target = find_target(spelling);
      if (target && lower_case(image_file_name(*target)) == lower_case(file_name)) return target;
    } catch (const Failure&) {
      break;  // As in "...--gfx90a_old.so": a user's own file name, which declares no target.
    }
  }
  return std::nullopt;
}

Rule TargetMap::rule(const Target& target) const {
  return vendor_named(target.vendor).rule(target);
}

bool TargetMap::covers(const Request& scope, const Target& target) const {
  return scope.target == target || (scope.target.vendor == target.vendor &&
                                    vendor_named(target.vendor).covers(scope, target));
}

DeviceModel TargetMap::device(std::string_view typed, std::string_view driver_text) const {
  for (const auto& vendor : vendors_) {
    std::optional<DeviceModel> device = vendor->device(lower_case(typed));
    if (!device) continue;
    Driver driver = parse_driver(driver_text);
    if (!driver.family.empty() && driver.family != device->driver.family) {
      fail(Fault::kUsage, "'", driver_text, "' is not a driver for ", device->name,
           device->driver.family.empty() ? "; omit the driver"
                                         : concat("; name a ", device->driver.family, " release"));
    }
    driver.family = device->driver.family;
    set_driver(*device, driver);
    return *device;
  }
  std::vector<std::string> names;
  for (const KnownDevice& known : devices()) names.push_back(known.name);
  fail(Fault::kUsage, "unknown device '", typed, "'", suggest_closest(typed, names),
       "; write one GPU model, like sm_89 or gfx90a:xnack-");
}

std::vector<KnownDevice> TargetMap::devices() const {
  std::vector<KnownDevice> all;
  for (const auto& vendor : vendors_) {
    for (KnownDevice& device : vendor->devices()) all.push_back(std::move(device));
  }
  return all;
}

}  // namespace devbin
