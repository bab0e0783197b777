#include "build_tools/module/plan.h"

#include <algorithm>

#include "build_tools/compile/compiler.h"
#include "build_tools/module/idle_settings.h"

namespace devbin {
namespace {

class Planner {
 public:
  Planner(const TargetMap& map, const ModuleSpec& spec, const std::vector<Request>& requests,
          Toolchains& toolchains)
      : map_(map), spec_(spec), requests_(requests), toolchains_(toolchains) {}

  /// Returns the targets that are built for the request.
  std::vector<std::string> add(const Request& request) {
    const std::string& name = request.target.name;
    if (std::ranges::count(plan_.jobs, request.target, &ImageJob::target) != 0) return {name};
    const std::vector<ImageJob> jobs = jobs_for_target(map_, spec_, request.target);
    for (const ImageJob& job : jobs) {
      const auto obstacle = find_unsupported(job);
      if (obstacle) return go_around(request, *obstacle);
    }
    if (!request.members.empty()) {
      std::vector<std::string> members;
      members.reserve(request.members.size());
      for (const Request& member : request.members) members.push_back(member.target.name);
      plan_.notes.push_back(concat(join(members, " "), " -> ", name));
    }
    plan_.jobs.insert(plan_.jobs.end(), jobs.begin(), jobs.end());
    return {name};
  }

  Plan take() { return std::move(plan_); }

 private:
  std::optional<Unsupported> find_unsupported(const ImageJob& job) {
    try {
      return compiler_for(job).find_unsupported(toolchains_, job);
    } catch (const Failure& failure) {
      std::vector<std::string> selectors;
      for (const Request& request : requests_) {
        if (request.target.vendor == job.target.vendor && !has_name(selectors, request.selector)) {
          selectors.push_back(request.selector);
        }
      }
      fail(failure.fault(), "cannot build ", job.target.name, ": ", failure.what(),
           failure.fault() != Fault::kNoToolchain
               ? ""
               : concat("\nTo build without ", job.target.vendor,
                        " images, name only the other targets (drop ", join(selectors, " "),
                        "); in CMake, devbin_find_targets() does that"));
    }
  }

  std::vector<std::string> go_around(const Request& request, const Unsupported& obstacle) {
    const std::string& name = request.target.name;
    std::vector<Request> others = request.members;
    if (obstacle.other_name) {
      others = {{*obstacle.other_name, request.selector, request.named}};
    } else if (request.named) {
      fail(obstacle.fault, "cannot build ", name, ": ", obstacle.reason);
    } else if (spec_.strict && others.empty()) {
      fail(Fault::kFailed, "no image for ", name, ", of ", request.selector, ": ", obstacle.reason,
           "; in strict mode that is an error");
    }
    std::vector<std::string> built;
    for (const Request& other : others) append(built, add(other));
    plan_.notes.push_back(
        built.empty() ? concat(name, ", of ", request.selector, ", is skipped: ", obstacle.reason)
                      : concat(name, " is built as ", join(built, " "), ": ", obstacle.reason));
    if (std::ranges::count(plan_.substitutions, name, &Substitution::target) == 0) {
      plan_.substitutions.push_back({name, built, obstacle.reason});
    }
    return built;
  }

  const TargetMap& map_;
  const ModuleSpec& spec_;
  const std::vector<Request>& requests_;
  Toolchains& toolchains_;
  Plan plan_;
};

}  // namespace

Plan fit_to_toolchain(const TargetMap& map, const ModuleSpec& spec,
                      const std::vector<Request>& requests, Toolchains& toolchains) {
  if (!requests.empty()) toolchains.check_options();
  Planner planner(map, spec, requests, toolchains);
  for (const Request& request : requests) planner.add(request);
  Plan plan = planner.take();
  append(plan.notes, notes_on_idle_settings(plan.jobs));
  return plan;
}

Plan plan_module(const TargetMap& map, const ModuleSpec& spec, const std::vector<Request>& requests,
                 Toolchains& toolchains) {
  std::vector<std::string> notes;
  Plan plan = fit_to_toolchain(map, spec, fit_to_module(map, spec, requests, notes), toolchains);
  plan.notes.insert(plan.notes.begin(), notes.begin(), notes.end());
  return plan;
}

}  // namespace devbin
