// The half of a plan that needs no toolchain: what the module makes of the requested targets.
#include <algorithm>
#include <map>
#include <set>

#include "build_tools/compile/compiler.h"
#include "build_tools/module/plan.h"
#include "build_tools/module/selector_scope.h"
#include "build_tools/module/source_kind.h"
#include "support/paths.h"

namespace devbin {
namespace {

void add_settings(BuildSettings& to, const BuildSettings& from) {
  for (const fs::path& source : from.sources) {
    const auto is_same = [&](const fs::path& other) {
      return other.filename() == source.filename() && resolved_path(other) == resolved_path(source);
    };
    if (std::ranges::none_of(to.sources, is_same)) to.sources.push_back(source);
  }
  std::ranges::copy(from.include_directories, std::back_inserter(to.include_directories));
  append(to.definitions, from.definitions);
  append(to.compile_options, from.compile_options);
  append(to.cuda_options, from.cuda_options);
  append(to.hip_options, from.hip_options);
  append(to.ptxas_options, from.ptxas_options);
  append(to.link_options, from.link_options);
  if (from.code_object_version != 0) to.code_object_version = from.code_object_version;
  if (from.wave_size != 0) to.wave_size = from.wave_size;
  if (!from.producer.empty()) to.producer = from.producer;
  for (const auto& attribute : from.attributes) {
    std::erase_if(to.attributes, [&](const auto& old) { return old.first == attribute.first; });
    to.attributes.push_back(attribute);
  }
}

/// The common settings, and then the sections that apply, in the order that they were written.
BuildSettings settings_for(const TargetMap& map, const ModuleSpec& spec, const Target& target,
                           const VariantSettings& variant = {}) {
  BuildSettings settings;
  const auto add_sections = [&](std::span<const TargetSettings> sections) {
    for (const TargetSettings& section : sections) {
      if (selectors_cover(map, section.selectors, target)) add_settings(settings, section.settings);
    }
  };
  add_settings(settings, spec.common);
  add_sections(std::span(spec.for_targets).first(variant.sections_before));
  add_settings(settings, variant.settings);
  add_sections(std::span(spec.for_targets).subspan(variant.sections_before));
  return settings;
}

bool has_input(const BuildSettings& settings) {
  return !settings.sources.empty() || !settings.producer.empty();
}

bool any_has_input(const auto& sections) {
  return std::ranges::any_of(sections, [](const auto& one) { return has_input(one.settings); });
}

/// The GPUs that the user had in mind.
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
    for (const auto mode : split(rule.features, " ")) devices.back().features.emplace_back(mode);
  }
  return devices;
}

/// The request itself where it is as specific as the supported target that would serve its GPUs;
/// else that target, for the module's code needs what it offers.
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
    // The request leaves a mode open, and the module does not.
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

std::vector<DeviceModel> excluded_devices(const TargetMap& map, const ModuleSpec& spec) {
  return expand_devices(map, join(spec.excludes, " "));
}

bool is_excluded(const std::vector<DeviceModel>& excluded, const DeviceModel& device) {
  return std::ranges::any_of(excluded, [&](const DeviceModel& one) {
    return one.name == device.name && std::ranges::includes(device.features, one.features);
  });
}

constexpr std::string_view kDefaultSelector = "the default targets";

/// The vendors that only `all`, `native` or the default list asked for, and that cannot compile the
/// module's sources, each with the reason. Empty if no other vendor would be left.
std::map<std::string, std::string> vendors_without_language(const TargetMap& map,
                                                            const ModuleSpec& spec,
                                                            const std::vector<Request>& requests) {
  const std::vector<std::string> any_vendor = {"all", "all-major", "native",
                                               std::string(kDefaultSelector)};
  std::map<std::string, std::string> reasons;
  std::set<std::string> needed;
  for (const Request& request : requests) {
    std::string reason;
    if (has_name(any_vendor, request.selector)) {
      for (const VariantSettings& variant :
           spec.variants.empty() ? std::vector<VariantSettings>(1) : spec.variants) {
        const BuildSettings settings = settings_for(map, spec, request.target, variant);
        if (reason.empty() && settings.producer.empty())
          reason = foreign_source(settings.sources, request.target);
      }
    }
    reason.empty() ? void(needed.insert(request.target.vendor))
                   : void(reasons.emplace(request.target.vendor, reason));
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

fs::path ImageJob::file() const { return fs::path(variant) / image_file_name(target); }

std::vector<Request> fit_to_module(const TargetMap& map, const ModuleSpec& spec,
                                   const std::vector<Request>& requests,
                                   std::vector<std::string>& notes) {
  const std::string supports = join(spec.supports, " ");
  const std::vector<Request> supported = expand_selectors(map, supports);
  const std::vector<DeviceModel> excluded = excluded_devices(map, spec);
  const bool sources_are_by_target =
      !has_input(spec.common) && !any_has_input(spec.variants) && any_has_input(spec.for_targets);
  const auto leave_out = [&](const std::string& name, const std::string& reason) {
    const std::string message = concat("no image for ", name, ": the module ", reason);
    if (spec.strict) fail(Fault::kFailed, message, "; in strict mode that is an error");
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
    const auto is_served = [&](const DeviceModel& device) {
      return std::ranges::any_of(forms, [&](const Request& form) {
        return form.target == request.target || runs_on_processor(map.rule(form.target), device);
      });
    };
    for (const DeviceModel& device : wanted_devices(map, request)) {
      if (!forms.empty() && !is_served(device)) leave_out(device.text(), "supports " + supports);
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
        leave_out(form.target.name, "excludes " + join(spec.excludes, " "));
      } else if (sources_are_by_target && !has_input(settings_for(map, spec, form.target))) {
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

std::vector<ImageJob> jobs_for_target(const TargetMap& map, const ModuleSpec& spec,
                                      const Target& target) {
  check_module(spec);
  const Rule rule = map.rule(target);
  std::vector<std::string> excludes;
  for (const DeviceModel& device : excluded_devices(map, spec)) {
    if (may_serve(map, rule, device)) excludes.push_back(device.text());
  }
  std::vector<ImageJob> jobs;
  const std::vector<VariantSettings> unnamed(1);
  for (const VariantSettings& variant : spec.variants.empty() ? unnamed : spec.variants) {
    jobs.push_back({target, variant.name, settings_for(map, spec, target, variant),
                    spec.relocatable, join(excludes, " ")});
    compiler_for(jobs.back()).settle(map, jobs.back());
  }
  return jobs;
}

}  // namespace devbin
