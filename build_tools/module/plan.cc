#include "build_tools/module/plan.h"

#include <algorithm>
#include <set>

#include "build_tools/module/prebuilt_images.h"
#include "support/process.h"

namespace devbin {
namespace {

void add_job_once(std::vector<ImageJob>& jobs, const ImageJob& job) {
  if (std::ranges::count(jobs, job.label(), &ImageJob::label) == 0) jobs.push_back(job);
}

void check_variants(const ModuleSpec& spec) {
  std::set<std::string> seen;
  for (const Section& section : spec.sections) {
    if (!section.selectors.empty()) continue;
    check_variant_name(section.variant);
    if (seen.insert(lower_case(section.variant)).second) continue;
    fail(Fault::kUsage, "two variants are named '", section.variant, "'; rename one");
  }
}

/// Checks selectors such as "sm_90@big". Sections do not nest, so one that seems to gets a note.
std::vector<std::string> check_target_sections(const TargetMap& map, const ModuleSpec& spec) {
  const std::vector<std::string> variants = spec.variants();
  std::vector<std::string> notes;
  std::string previous;
  for (auto section = spec.sections.begin(); section != spec.sections.end(); ++section) {
    if (section->selectors.empty()) previous = section->variant;
    const std::vector<std::string_view> items = split(section->selectors, kSelectorSeparators);
    for (const std::string_view item : items) {
      const size_t at = item.find('@');
      if (at == std::string_view::npos) continue;
      const std::string variant(item.substr(at + 1));
      if (expand_selectors(map, item.substr(0, at)).empty() || variant.empty() ||
          std::ranges::count(variants, variant) == 0) {
        fail(Fault::kUsage, "'", item, "' is not a target and one of the module's variants",
             suggest_closest(variant, variants), "; write one like sm_90@big");
      }
    }
    if (items.empty() || variants.size() < 2 || section->selectors.find('@') != std::string::npos)
      continue;
    const auto next = section + 1;
    const bool seems_to_hold_variant =
        section->settings == Settings() && next != spec.sections.end() && next->selectors.empty();
    if (previous.empty() && !seems_to_hold_variant) continue;
    notes.push_back(
        concat("sections do not nest: the one for ", section->selectors, " is for every ",
               "variant, and each variant is for every target; for one target of one ",
               "variant, write ", items[0], '@', seems_to_hold_variant ? next->variant : previous));
  }
  return notes;
}

/// One note for each value that no job uses. A value that only some targets use is no mistake, and
/// neither is one that is plainly another vendor's.
std::vector<std::string> notes_on_unused_settings(const std::vector<ImageJob>& jobs) {
  std::set<std::string> accounted_for;
  std::vector<std::string> notes;
  for (const SettingRow& row : setting_rows()) {
    for (const ImageJob& job : jobs) {
      for (const std::string& value : job.settings[row.keyword])
        accounted_for.insert(row.spell(value));
    }
    for (const ImageJob& job : jobs) {
      if (!row.vendor.empty() && row.vendor != job.target.vendor && !job.settings.has("PRODUCER"))
        continue;
      for (const std::string& value : job.unused[row.keyword]) {
        if (!accounted_for.insert(row.spell(value)).second) continue;
        notes.push_back(concat(row.spell(value), " has no effect on ", job.title(), ": ",
                               unused_reason(row, job.target, job.settings)));
      }
    }
  }
  return notes;
}

class Planner {
 public:
  Planner(const TargetMap& map, const ModuleSpec& spec, const CompilerSupport& support)
      : map_(map), spec_(spec), support_(support), prebuilt_(map, spec) {}

  BuildPlan run(const std::vector<Request>& requests) {
    plan_.notes = check_target_sections(map_, spec_);
    add_unrequested_images(requests.empty());
    for (const Request& request : fit_to_module(map_, spec_, requests, plan_.notes))
      try_prebuilt(request);
    check_may_compile(spec_, missing_);
    if (!to_compile_.empty()) add_compiled_jobs();
    for (ImageJob& job : plan_.jobs) {
      job.has_twin = std::ranges::any_of(plan_.jobs, [&](const ImageJob& other) {
        return !job.is_prebuilt && !other.is_prebuilt && other.variant == job.variant &&
               other.target.processor == job.target.processor &&
               other.target.format != job.target.format;
      });
    }
    std::ranges::copy(prebuilt_.listing_inputs(), std::back_inserter(plan_.inputs));
    return std::move(plan_);
  }

 private:
  ImageJob resolve(const Target& target, const std::string& variant) {
    ImageJob job = make_job(map_, spec_, target, variant);
    const PrebuiltMatch match = prebuilt_.resolve(job);
    if (!job.is_prebuilt) return job;
    if (!match.warning.empty() && !has_name(plan_.warnings, match.warning))
      plan_.warnings.push_back(match.warning);
    // In auto mode an image that becomes stale is compiled, perhaps for other targets. In prebuilt
    // mode the plan stands and the build fails, so that the user can still update the images.
    if (spec_.prebuilt.mode == PrebuiltMode::kAuto)
      std::ranges::copy(match.inputs, std::back_inserter(plan_.inputs));
    return job;
  }

  void add_or_miss(const ImageJob& job) {
    add_job_once(job.is_prebuilt ? plan_.jobs : missing_, job);
  }

  void add_unrequested_images(bool takes_all) {
    for (const PrebuiltImages::Entry& entry : prebuilt_.entries()) {
      const Request request{entry.target, entry.target.name, true};
      if (entry.is_named ||
          (takes_all && !fit_to_module(map_, spec_, {request}, plan_.notes).empty())) {
        add_or_miss(resolve(entry.target, entry.variant));
      }
    }
  }

  /// While their images are fresh, the directory's configurations are still the kernel's.
  std::vector<std::string> with_prebuilt_configs(const std::vector<std::string>& prebuilt) const {
    std::vector<std::string> variants;
    for (const std::string& declared : spec_.variants()) {
      const size_t count = variants.size();
      std::ranges::copy_if(prebuilt, std::back_inserter(variants), [&](const std::string& one) {
        return spec_.declared_variant(one) == declared;
      });
      if (variants.size() == count) variants.push_back(declared);
    }
    return variants;
  }

  /// Replaces the last job with one for each configuration of its kernel.
  void expand_tuned_job(std::vector<ImageJob>& jobs) {
    const ImageJob job = jobs.back();
    if (!job.settings.has("TRITON")) return;
    const TunedConfigs configs = support_.tuned_configs(job);
    std::ranges::copy(configs.inputs, std::back_inserter(plan_.inputs));
    if (!configs.names.empty()) jobs.pop_back();
    for (const std::string& name : configs.names) {
      const std::string variant = concat(job.variant, job.variant.empty() ? "" : "+", name);
      check_variant_name(variant);
      jobs.push_back(resolve(job.target, variant));
    }
  }

  /// A module with no sources and no declared variants has those of its prebuilt images.
  std::vector<std::string> variants_of(const Target& target) const {
    std::vector<std::string> variants;
    for (const PrebuiltImages::Entry& entry : prebuilt_.entries()) {
      if (entry.target == target) variants.push_back(entry.variant);
    }
    if (spec_.has_triton_kernel()) return with_prebuilt_configs(variants);
    const bool is_declared = spec_.has_input() || !spec_.variants().front().empty();
    return is_declared || variants.empty() ? spec_.variants() : variants;
  }

  void try_prebuilt(const Request& request) {
    std::vector<ImageJob> jobs;
    std::vector<std::string> notes;
    for (const Target& target :
         prebuilt_.targets_for(request, notes).value_or(std::vector{request.target})) {
      for (const std::string& variant : variants_of(target))
        jobs.push_back(resolve(target, variant));
    }
    if (std::ranges::all_of(jobs, &ImageJob::is_prebuilt)) {
      append(plan_.notes, notes);
    } else {
      to_compile_.push_back(request);
      std::erase_if(jobs, [](const ImageJob& job) { return job.is_prebuilt; });
    }
    for (const ImageJob& job : jobs) add_or_miss(job);
  }

  void add_compiled_jobs() {
    try {
      support_.check_options();
      for (const Request& request : to_compile_) fit_to_toolchain(request);
    } catch (const Failure& failure) {
      if (spec_.prebuilt.directory.empty() || spec_.prebuilt.mode == PrebuiltMode::kSource) throw;
      fail(failure.fault(), failure.what(),
           "\nA compiler is needed because these prebuilt images in '",
           spec_.prebuilt.directory.string(), "' are missing or stale:\n  ",
           join(group_by_reason(missing_), "\n  "));
    }
    append(plan_.notes, notes_on_unused_settings(buildable_));
    for (const ImageJob& job : buildable_) add_job_once(plan_.jobs, job);
  }

  /// Returns the targets that are built for the request.
  std::vector<std::string> fit_to_toolchain(const Request& request) {
    const std::string& name = request.target.name;
    if (std::ranges::count(buildable_, request.target, &ImageJob::target) != 0) return {name};
    std::vector<ImageJob> jobs;
    for (const std::string& variant : spec_.variants()) {
      jobs.push_back(resolve(request.target, variant));
      if (const auto unsupported = find_unsupported(jobs.back()))
        return substitute(request, *unsupported);
      expand_tuned_job(jobs);
    }
    std::vector<std::string> members;
    members.reserve(request.members.size());
    for (const Request& member : request.members) members.push_back(member.target.name);
    if (!members.empty()) plan_.notes.push_back(concat(join(members, " "), " -> ", name));
    std::ranges::move(jobs, std::back_inserter(buildable_));
    return {name};
  }

  std::optional<Unsupported> find_unsupported(const ImageJob& job) const {
    try {
      return support_.find_unsupported(job);
    } catch (const Failure& failure) {
      std::vector<std::string> selectors;
      for (const Request& request : to_compile_) {
        if (request.target.vendor != job.target.vendor || has_name(selectors, request.selector))
          continue;
        selectors.push_back(request.selector);
      }
      const std::string hint =
          concat("\nTo build without ", job.target.vendor,
                 " images, name only the other targets (drop ", join(selectors, " "), ")");
      fail(failure.fault(), "cannot build ", job.target.name, ": ", failure.what(),
           failure.fault() == Fault::kNoToolchain ? hint : "");
    }
  }

  /// Builds a generic's members, or the same chip under another name, or nothing.
  std::vector<std::string> substitute(const Request& request, const Unsupported& unsupported) {
    const std::string& name = request.target.name;
    const std::string& reason = unsupported.reason;
    std::vector<Request> others = request.members;
    if (unsupported.other_name) {
      others = {{*unsupported.other_name, request.selector, request.named}};
    } else if (request.named) {
      fail(unsupported.fault, "cannot build ", name, ": ", reason);
    } else if (spec_.common.has("STRICT") && others.empty()) {
      fail(Fault::kFailed, "no image for ", name, ", of ", request.selector, ": ", reason,
           "; in strict mode that is an error");
    }
    std::vector<std::string> built;
    for (const Request& other : others) append(built, fit_to_toolchain(other));
    plan_.notes.push_back(built.empty()
                              ? concat(name, ", of ", request.selector, ", is skipped: ", reason)
                              : concat(name, " is built as ", join(built, " "), ": ", reason));
    if (std::ranges::count(plan_.substitutions, name, &Substitution::target) == 0) {
      plan_.substitutions.push_back({name, built, reason});
    }
    return built;
  }

  const TargetMap& map_;
  const ModuleSpec& spec_;
  const CompilerSupport& support_;
  PrebuiltImages prebuilt_;
  std::vector<Request> to_compile_;
  std::vector<ImageJob> missing_;    ///< Wanted, and not prebuilt.
  std::vector<ImageJob> buildable_;  ///< What the toolchain makes of `to_compile_`.
  BuildPlan plan_;
};

}  // namespace

BuildPlan make_plan(const TargetMap& map, const ModuleSpec& spec,
                    const std::vector<Request>& requests, const CompilerSupport& support) {
  check_variants(spec);
  return Planner(map, spec, support).run(requests);
}

void check_may_compile(const ModuleSpec& spec, const std::vector<ImageJob>& jobs) {
  const PrebuiltOptions& options = spec.prebuilt;
  const bool is_only_prebuilt =
      !spec.has_input() && (!options.directory.empty() || !options.named_files.empty());
  std::vector<ImageJob> forbidden;
  std::ranges::copy_if(jobs, std::back_inserter(forbidden), [&](const ImageJob& job) {
    return is_only_prebuilt ||
           (options.mode == PrebuiltMode::kPrebuilt && !is_always_compiled(job.target));
  });
  if (forbidden.empty()) return;
  fail(Fault::kFailed, "prebuilt images are missing or stale",
       options.directory.empty() ? "" : concat(" in '", options.directory.string(), "'"), ":\n  ",
       join(group_by_reason(forbidden), "\n  "), "\n", options.missing_hint);
}

std::vector<std::string> group_by_reason(const std::vector<ImageJob>& jobs) {
  std::vector<std::string> lines;
  std::set<std::string> seen;
  for (const ImageJob& first : jobs) {
    if (!seen.insert(first.reason).second) continue;
    std::vector<std::string> labels;
    for (const ImageJob& job : jobs) {
      if (job.reason == first.reason) labels.push_back(job.label());
    }
    lines.push_back(concat(join(labels, ", "), ": ", first.reason));
  }
  return lines;
}

}  // namespace devbin
