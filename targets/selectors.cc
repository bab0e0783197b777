#include "targets/selectors.h"

#include <algorithm>

#include "support/error.h"

namespace devbin {
namespace {

[[noreturn]] void reject_selector(const TargetMap& map, std::string_view selector) {
  const bool exact = lower_case(selector).starts_with(kExactPrefix);
  std::vector<std::string> known = {"native"};
  for (const auto& vendor : map.vendors()) {
    for (const std::string& name : vendor->selectors()) {
      known.push_back(concat(exact ? kExactPrefix : "", name));
    }
  }
  fail(Fault::kUsage, "unknown target '", selector, "'", suggest_closest(selector, known),
       " ('devbin targets' lists the map, and --map adds to it)");
}

// "all" matches more than one vendor.
std::vector<Request> expand_selector(const TargetMap& map, std::string_view selector) {
  std::vector<Request> requests;
  for (const auto& vendor : map.vendors()) {
    if (const auto found = vendor->expand(lower_case(selector))) {
      requests.insert(requests.end(), found->begin(), found->end());
    }
  }
  if (requests.empty()) reject_selector(map, selector);
  return requests;
}

std::vector<Request> expand_native(const TargetMap& map, const NativeDevices& native) {
  if (!native) fail(Fault::kUsage, "'native' has no meaning here; name the targets");
  std::vector<Request> requests;
  for (const std::string& model : native()) {
    const auto found =
        about("native", [&] { return expand_selector(map, concat(kExactPrefix, model)); });
    requests.insert(requests.end(), found.begin(), found.end());
  }
  if (requests.empty()) {
    fail(Fault::kNoDevice, "'native' found no GPU; name the targets, or see 'devbin doctor'");
  }
  return requests;
}

void merge_request(std::vector<Request>& requests, const Request& added,
                   std::string_view selector) {
  auto same = std::ranges::find(requests, added.target, &Request::target);
  if (same == requests.end()) same = requests.insert(same, {added.target, std::string(selector)});
  same->named |= added.named;
  for (const Request& member : added.members) merge_request(same->members, member, selector);
}

// The names of the GPUs in a family or a generation.
std::vector<std::string> group_members(const TargetMap& map, std::string_view group) {
  std::vector<std::string> names;
  for (const Request& request : expand_selector(map, group)) {
    if (request.members.empty()) names.push_back(request.target.processor);
    for (const Request& member : request.members) names.push_back(member.target.processor);
  }
  return names;
}

}  // namespace

std::vector<Request> expand_selectors(const TargetMap& map, std::string_view selectors,
                                      const NativeDevices& native) {
  std::vector<Request> requests;
  for (const std::string_view selector : split(selectors, kSelectorSeparators)) {
    // "Auto" is PyTorch's name for it.
    const bool is_native = lower_case(selector) == "native" || lower_case(selector) == "auto";
    for (const Request& request :
         is_native ? expand_native(map, native) : expand_selector(map, selector)) {
      merge_request(requests, request, selector);
    }
  }
  return requests;
}

std::vector<DeviceModel> expand_devices(const TargetMap& map, std::string_view list) {
  std::vector<DeviceModel> devices;
  for (const std::string_view item : split(list, kSelectorSeparators)) {
    const bool is_device = std::ranges::any_of(map.vendors(), [&](const auto& vendor) {
      return vendor->device(lower_case(item)).has_value();
    });
    for (const std::string& name :
         is_device ? std::vector{std::string(item)} : group_members(map, item)) {
      DeviceModel device = map.device(name);
      if (std::ranges::find(devices, device.text(), &DeviceModel::text) == devices.end()) {
        devices.push_back(std::move(device));
      }
    }
  }
  return devices;
}

bool may_run_on(const TargetMap& map, const Rule& rule, const DeviceModel& device) {
  if (runs_on_processor(rule, device)) return true;
  if (rule.generic.empty()) return false;
  // A GPU that the map lacks may turn out to report any generic.
  return std::ranges::count(map.devices(), device.name, &KnownDevice::name) == 0;
}

}  // namespace devbin
