// Which of the requested targets a module gets, before any toolchain or prebuilt image is
// consulted.
#include <algorithm>
#include <set>

#include "build_tools/module/module_spec.h"
#include "support/error.h"

namespace devbin {
namespace {

constexpr std::string_view kDefaultSelector = "the default targets";

/// The GPUs that the user wants this target for.
std::vector<DeviceModel> wanted_devices(const TargetMap& map, const Request& request) {
  const Rule rule = map.rule(request.target);
  std::vector<std::string> names;
  if (rule.generic.empty()) {
    names = {request.target.processor};
  } else if (request.named) {
    for (const std::string_view member : split(rule.serves, " ")) names.emplace_back(member);
  } else {
    for (const Request& member : request.members) names.push_back(member.target.processor);
  }
  std::vector<DeviceModel> devices;
  for (const std::string& name : names) {
    devices.push_back(map.device(name));
    for (const auto feature : split(rule.features, " "))
      devices.back().features.emplace_back(feature);
  }
  return devices;
}

/// The request itself, if it is at least as specific as the supported target for its GPUs.
/// Otherwise that supported target, because the module's code needs its features: with SUPPORTS
/// sm_90a, a request for sm_90 becomes sm_90a, and with SUPPORTS sm_120f, sm_121a stays as it is.
std::vector<Request> supported_form(const TargetMap& map, const std::vector<Request>& supported,
                                    const Request& request) {
  const auto covers = [&](const Request& one) { return map.covers(one, request.target); };
  if (supported.empty() || std::ranges::any_of(supported, covers)) return {request};
  std::vector<Candidate> candidates;
  candidates.reserve(supported.size());
  for (const Request& one : supported)
    candidates.push_back({one.target.name, map.rule(one.target)});
  std::vector<Request> forms;
  for (const Request& one : supported) {
    // The request leaves a target feature open, and the module does not.
    if (one.target.processor == request.target.name && !map.rule(one.target).features.empty()) {
      forms.push_back({one.target, request.selector, request.named});
    }
  }
  for (const DeviceModel& device : wanted_devices(map, request)) {
    const std::vector<size_t> fitting = rank_candidates(candidates, device);
    if (fitting.empty()) continue;
    const Request& best = supported[fitting.front()];
    if (map.rule(request.target).rank > candidates[fitting.front()].rule.rank &&
        runs_on_processor(candidates[fitting.front()].rule, device) &&
        device.name == request.target.processor) {
      return {request};
    }
    const auto is_named = [&](const Request& member) {
      return member.named && member.target.processor == device.name;
    };
    const bool named = request.named || std::ranges::any_of(request.members, is_named);
    forms.push_back({best.target, request.selector, named});
  }
  return forms;
}

bool is_excluded(const std::vector<DeviceModel>& excluded, const DeviceModel& device) {
  return std::ranges::any_of(excluded, [&](const DeviceModel& one) {
    return one.name == device.name && std::ranges::includes(device.features, one.features);
  });
}

/// The vendors that only `all`, `native` or the default list asked for, and whose language a
/// source is not in, each with the reason. Empty if no other vendor would be left.
std::map<std::string, std::string> vendors_without_language(const TargetMap& map,
                                                            const ModuleSpec& spec,
                                                            const std::vector<Request>& requests) {
  const std::vector<std::string> any_vendor = {"all", "all-major", "native",
                                               std::string(kDefaultSelector)};
  std::map<std::string, std::string> reasons;
  std::set<std::string> needed;
  for (const Request& request : requests) {
    std::string reason;
    for (const std::string& variant : spec.variants()) {
      if (!reason.empty() || !has_name(any_vendor, request.selector)) break;
      reason = foreign_source(make_job(map, spec, request.target, variant));
    }
    if (reason.empty()) needed.insert(request.target.vendor);
    if (!reason.empty())
      reasons.emplace(request.target.vendor, "is not written for them: " + reason);
  }
  std::erase_if(reasons,
                [&](const auto& entry) { return needed.empty() || needed.contains(entry.first); });
  return reasons;
}

}  // namespace

std::vector<Request> default_requests(const TargetMap& map) {
  std::vector<Request> requests = expand_selectors(map, kDefaultSelectors);
  for (Request& request : requests) request.selector = kDefaultSelector;
  return requests;
}

std::vector<Request> fit_to_module(const TargetMap& map, const ModuleSpec& spec,
                                   const std::vector<Request>& requests,
                                   std::vector<std::string>& notes) {
  const std::string supports = join(spec.common["SUPPORTS"], " ");
  const std::vector<Request> supported = expand_selectors(map, supports);
  const std::vector<DeviceModel> excluded = expand_devices(map, join(spec.common["EXCLUDES"], " "));
  const auto has_source_for = [&](const Target& target) {
    return std::ranges::any_of(spec.variants(), [&](const std::string& variant) {
      return make_job(map, spec, target, variant).settings.has_input();
    });
  };
  const auto leave_out = [&](const std::string& name, const std::string& reason) {
    const std::string message = concat("no image for ", name, ": the module ", reason);
    if (spec.common.has("STRICT"))
      fail(Fault::kFailed, message, "; in strict mode that is an error");
    notes.push_back(message);
  };

  // A module that states what it supports has already said which vendors it is for.
  const auto left_out_vendors =
      vendors_without_language(map, spec, supported.empty() ? requests : std::vector<Request>());
  for (const auto& [vendor, reason] : left_out_vendors) leave_out(vendor + " targets", reason);

  std::vector<Request> kept;
  for (const Request& request : requests) {
    if (left_out_vendors.contains(request.target.vendor)) continue;
    std::vector<Request> forms = supported_form(map, supported, request);
    const auto is_covered = [&](const DeviceModel& device) {
      return std::ranges::any_of(forms, [&](const Request& form) {
        return form.target == request.target || runs_on_processor(map.rule(form.target), device);
      });
    };
    for (const DeviceModel& device : wanted_devices(map, request)) {
      if (!forms.empty() && !is_covered(device)) leave_out(device.text(), "supports " + supports);
    }
    if (forms.empty()) leave_out(request.target.name, "supports " + supports);

    for (Request& form : forms) {
      if (std::ranges::count(kept, form.target, &Request::target) != 0) continue;
      if (form.target != request.target) {
        notes.push_back(concat(request.selector, " is built as ", form.target.name,
                               ", which the module supports"));
      }
      const auto excludes = [&](const DeviceModel& one) { return is_excluded(excluded, one); };
      if (std::ranges::all_of(wanted_devices(map, form), excludes)) {
        leave_out(form.target.name, "excludes " + join(spec.common["EXCLUDES"], " "));
      } else if (spec.has_input() && !has_source_for(form.target)) {
        leave_out(form.target.name, "has no source for it");
      } else {
        std::erase_if(form.members, [&](const Request& member) {
          if (!excludes(map.device(member.target.name))) return false;
          leave_out(member.target.name, "excludes it");
          return true;
        });
        kept.push_back(std::move(form));
      }
    }
  }
  return kept;
}

}  // namespace devbin
