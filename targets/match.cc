#include "targets/match.h"

#include <algorithm>
#include <optional>
#include <tuple>

#include "support/error.h"

namespace devbin {
namespace {

// A rule has one minimum driver for all of its devices, so it cannot state these facts.

// From CUDA 13.2, Jetson Orin loads the same cubins as sm_86.
constexpr std::string_view kOrin = "sm_87";
constexpr std::string_view kOrinLoadsCodeOf = "sm_86";
constexpr Version kFirstCudaWithDesktopCodeOnOrin{13, 2};

// Generic targets that some runtimes list for processors that LLVM does not put in them.
struct MisreportedGeneric {
  std::string_view generic;
  std::string_view devices;
};
constexpr MisreportedGeneric kMisreportedGenerics[] = {
    {"gfx9-4-generic", "gfx940 gfx941"},
    {"gfx11-generic", "gfx1170..gfx1179"},
    {"gfx12-generic", "gfx1250..gfx1259 gfx1250-strict"},
};

// ROCm 10.0 ships HIP 7.15, ROCm 10.1 ships HIP 7.16, and so on.
constexpr Version kHipOfRocm10{7, 15};

struct NumberedName {
  std::string_view prefix;
  uint32_t number;
};

std::optional<NumberedName> split_number(std::string_view name) {
  const size_t digits = name.find_last_not_of("0123456789") + 1;
  const std::optional<uint32_t> number = parse_number(name.substr(digits));
  if (!number) return std::nullopt;
  return NumberedName{name.substr(0, digits), *number};
}

// Both in lower case.
bool item_names_device(std::string_view item, std::string_view name) {
  const size_t dots = item.find("..");
  if (dots == std::string_view::npos) return item == name;
  const auto device = split_number(name);
  const auto first = split_number(item.substr(0, dots));
  const auto last = split_number(item.substr(dots + 2));
  return device && first && device->prefix == first->prefix && device->number >= first->number &&
         (!last || device->number <= last->number);
}

bool is_excluded(std::string_view excludes, const DeviceModel& device) {
  return std::ranges::any_of(split(excludes, " "), [&](std::string_view item) {
    const std::vector<std::string_view> parts = split(item, ":");
    return !parts.empty() && list_has_device(parts[0], device.name) &&
           std::all_of(parts.begin() + 1, parts.end(), [&](std::string_view setting) {
             return has_name(device.features, setting);
           });
  });
}

// A cubin's list runs to the end of its major version, through numbers that no GPU has. So
// "sm_70..sm_71 sm_73..sm_79" is described as "sm_70 and later sm_7x, except sm_72".
std::optional<std::string> describe_rest_of_major_version(std::string_view list) {
  const std::vector<std::string_view> names = split(list, " .");
  if (names.size() < 2 || list.find("..") == list.npos || list.ends_with("..")) return std::nullopt;
  const auto first = split_number(names.front());
  const auto last = split_number(names.back());
  if (!first || !last || last->number != uint64_t{first->number} / 10 * 10 + 9) return std::nullopt;
  std::vector<std::string> gaps;
  for (uint32_t number = first->number; number < last->number; ++number) {
    std::string name = concat(first->prefix, number);
    if (!list_has_device(list, name)) gaps.push_back(std::move(name));
  }
  return concat(names.front(), " and later ", first->prefix, first->number / 10, 'x',
                gaps.empty() ? "" : ", except ", join(gaps, ", "));
}

// "sm_86 sm_89" as "sm_86, sm_89", and "sm_80.." as "sm_80 and later".
std::string format_device_list(std::string_view list) {
  if (auto description = describe_rest_of_major_version(list)) return *description;
  std::vector<std::string> items;
  for (const std::string_view item : split(list, " ")) {
    const size_t dots = item.find("..");
    const bool open = item.ends_with("..");
    items.push_back(
        dots == std::string_view::npos
            ? std::string(item)
            : concat(item.substr(0, dots), open ? " and later" : " to ", item.substr(dots + 2)));
  }
  return join(items, ", ");
}

std::string feature_mismatch(std::string_view needed, const DeviceModel& device) {
  for (const std::string_view setting : split(needed, " ")) {
    if (has_name(device.features, setting)) continue;
    const std::string_view feature = setting.substr(0, setting.size() - 1);
    const bool on = setting.ends_with('+');
    const bool stated = has_name(device.features, concat(feature, on ? '-' : '+'));
    return concat("needs ", feature, on ? " on" : " off",
                  stated ? "" : ", and the device does not report that feature");
  }
  return "";
}

bool driver_is_too_old(const Rule& rule, const DeviceModel& device) {
  return device.driver.version != Version{} &&
         device.driver.version < minimum_driver(rule, device).version;
}

bool is_desktop_cubin_on_orin(const Rule& rule, const DeviceModel& device) {
  return lower_case(device.name) == kOrin && !list_has_device(rule.serves, kOrin) &&
         list_has_device(rule.serves, kOrinLoadsCodeOf);
}

bool is_misreported_generic(const DeviceModel& device) {
  return std::ranges::any_of(kMisreportedGenerics, [&](const MisreportedGeneric& row) {
    return row.generic == device.generic && list_has_device(row.devices, device.name);
  });
}

}  // namespace

bool runs_on_processor(const Rule& rule, const DeviceModel& device) {
  return list_has_device(rule.serves, device.name) || is_desktop_cubin_on_orin(rule, device) ||
         (!rule.generic.empty() && rule.generic == device.generic &&
          !is_misreported_generic(device));
}

Driver minimum_driver(const Rule& rule, const DeviceModel& device) {
  if (!is_desktop_cubin_on_orin(rule, device)) return rule.minimum_driver;
  return {"cuda", std::max(rule.minimum_driver.version, kFirstCudaWithDesktopCodeOnOrin)};
}

std::string_view strip_isa_prefix(std::string_view name) {
  for (const std::string_view prefix : kIsaPrefixes) {
    if (name.size() > prefix.size() && lower_case(name).starts_with(prefix)) {
      return name.substr(prefix.size());
    }
  }
  return name;
}

std::string DeviceModel::text() const {
  return features.empty() ? name : concat(name, ':', join(features, ":"));
}

void set_driver(DeviceModel& device, const Driver& driver) {
  device.driver = driver;
  const Driver first = first_driver_with_generics();
  if (const Version hip = driver.version;
      driver.family == first.family && hip.major == kHipOfRocm10.major && hip >= kHipOfRocm10) {
    device.driver.version = {10, hip.minor - kHipOfRocm10.minor};
  }
  device.loads_generics = driver.family != first.family || driver.version == Version{} ||
                          driver.version >= first.version;
}

DeviceModel parse_device_model(std::string_view model, std::string_view driver) {
  const std::vector<std::string_view> parts = split(strip_isa_prefix(model), ":");
  if (parts.empty() || parse_number(parts[0].substr(0, 1)) ||
      parts.size() != static_cast<size_t>(std::ranges::count(model, ':')) + 1) {
    fail(Fault::kUsage, "'", model, "' is not a device; write one like sm_89 or gfx90a:xnack-");
  }
  DeviceModel device{.name = std::string(parts[0])};
  if (lower_case(device.name).ends_with("-generic")) {
    fail(Fault::kUsage, "'", model, "' is a generic target, not a device; name one of its GPUs");
  }
  std::vector<std::string> seen;
  for (const std::string_view setting : std::span(parts).subspan(1)) {
    const std::string_view feature = setting.substr(0, setting.size() - 1);
    if (feature.empty() || (!setting.ends_with('+') && !setting.ends_with('-')) ||
        has_name(seen, feature)) {
      fail(Fault::kUsage, "in '", model, "', write each feature once, with + or - after it");
    }
    seen.emplace_back(feature);
    device.features.push_back(lower_case(setting));
  }
  std::ranges::sort(device.features);
  set_driver(device, parse_driver(driver));
  return device;
}

bool list_has_device(std::string_view device_list, std::string_view name) {
  const std::string list = lower_case(device_list);
  const std::string wanted = lower_case(name);
  return std::ranges::any_of(
      split(list, " "), [&](std::string_view item) { return item_names_device(item, wanted); });
}

std::string mismatch_reason(const Rule& rule, const DeviceModel& device) {
  if (!runs_on_processor(rule, device)) return concat("runs on ", format_device_list(rule.serves));
  if (is_excluded(rule.excludes, device)) return concat("the module excludes ", device.name);
  if (std::string reason = feature_mismatch(rule.features, device); !reason.empty()) return reason;
  if (driver_is_too_old(rule, device)) {
    const Driver needed = minimum_driver(rule, device);
    const Driver found{needed.family, device.driver.version};
    const std::string reason = needed == rule.minimum_driver
                                   ? rule.driver_reason
                                   : concat("older drivers load only ", device.name, " cubins");
    return concat("needs driver ", needed.text(), " or newer, found ", found.text(),
                  reason.empty() ? "" : concat(" (", reason, ")"));
  }
  if (!rule.generic.empty() && !device.loads_generics) {
    return concat("this runtime cannot load generic code, which needs ",
                  rule.minimum_driver.text());
  }
  if (!rule.generic.empty() && rule.generic != device.generic && is_misreported_generic(device)) {
    return concat("this runtime predates ", rule.generic, ", which needs ",
                  rule.minimum_driver.text());
  }
  return "";
}

void check_device_name(std::span<const Candidate> candidates, const DeviceModel& device) {
  for (const auto& [target, rule] : candidates) {
    const std::string& family = rule.minimum_driver.family;
    if (!runs_on_processor(rule, device)) {
      if (lower_case(target) != lower_case(device.name)) continue;
      fail(Fault::kUsage, "'", device.name, "' is a target, not a device; it runs on ",
           format_device_list(rule.serves));
    }
    if (!family.empty() && !device.driver.family.empty() && family != device.driver.family) {
      fail(Fault::kUsage, "'", device.driver.text(), "' is not a driver for ", device.name,
           "; name a ", family, " release");
    }
  }
}

std::vector<size_t> rank_candidates(std::span<const Candidate> candidates,
                                    const DeviceModel& device) {
  std::vector<size_t> matching;
  for (size_t index = 0; index < candidates.size(); ++index) {
    const Rule& rule = candidates[index].rule;
    // The first test avoids formatting a reason for most images.
    if (runs_on_processor(rule, device) && mismatch_reason(rule, device).empty())
      matching.push_back(index);
  }
  // If a target was built twice, the newer toolchain's image goes first.
  const auto sort_key = [&](size_t index) {
    const Candidate& candidate = candidates[index];
    return std::tie(candidate.rule.rank, candidate.rule.minimum_driver, candidate.target);
  };
  std::ranges::sort(matching, [&](size_t a, size_t b) { return sort_key(a) > sort_key(b); });
  return matching;
}

std::string explain_no_match(std::string_view module, std::span<const Candidate> candidates,
                             const DeviceModel& device, std::span<const std::string> rejections) {
  bool excluded = false;
  bool rejected = false;
  bool too_new = false;
  bool needs_exact = !device.loads_generics || is_misreported_generic(device);
  size_t width = 0;
  for (const Candidate& candidate : candidates) width = std::max(width, candidate.target.size());

  std::string reasons;
  for (size_t index = 0; index < candidates.size(); ++index) {
    const auto& [target, rule] = candidates[index];
    std::string reason = mismatch_reason(rule, device);
    if (reason.empty() && index < rejections.size()) {
      reason = rejections[index];
      rejected = true;
    }
    excluded |= is_excluded(rule.excludes, device);
    if (runs_on_processor(rule, device)) {
      too_new |= rule.generic.empty() && driver_is_too_old(rule, device) &&
                 !is_desktop_cubin_on_orin(rule, device);
      needs_exact |= !rule.generic.empty();
    }
    reasons += concat("\n  ", target, std::string(width - target.size() + 2, ' '), reason);
  }

  const std::string selector = concat(needs_exact ? kExactPrefix : "", device.name);
  std::string hint = concat("add ", selector, " to its targets");
  if (too_new)
    hint = concat("update the driver, or build ", selector,
                  " with a toolkit that is no newer than the driver");
  if (rejected) hint = concat("fix what failed below, or ", hint);
  if (excluded) hint = "the module excludes that device";
  return concat("module '", module, "' has no image for ", device.text(), "; ", hint, reasons,
                device.note.empty() ? "" : concat("\n  note: ", device.note));
}

}  // namespace devbin
