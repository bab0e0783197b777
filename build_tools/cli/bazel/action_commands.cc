// The commands that the actions of build_tools/bazel/module.bzl run, in Bazel's execution root.
// `bazel-plan` writes a job file for each `bazel-image` action, and copies the prebuilt images.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "build_tools/cli/bazel/compiler_identity.h"
#include "build_tools/cli/bazel/declared_inputs.h"
#include "build_tools/cli/bazel/module_file.h"
#include "build_tools/cli/build_flags.h"
#include "build_tools/cli/plan_json.h"
#include "build_tools/compile/build.h"
#include "build_tools/manifest/freshness.h"
#include "build_tools/module/prebuilt_images.h"
#include "support/paths.h"
#include "support/report.h"

namespace devbin {
namespace {

class BazelActionCommand : public Command {
 public:
  void declare(Flags& flags) final {
    flags.option("file", file_, "The module's file, or the action's job file", {.required = true});
    flags.option("--output", output_, "The directory for the images", {.required = true});
    flags.option("--inputs", inputs_, "A list of the declared inputs", {.required = true});
    flags.flag("--for-update", is_for_update_, "The images are to be checked in");
    declare_toolchain_flags(flags, options_);
  }

  void run(const TargetMap& map) final {
    // State that outlived an action would be an undeclared input of the next.
    const TemporaryDirectory work;
    options_.work_directory = work.path();
    Toolchains toolchains(map, options_);
    run_action(toolchains, DeclaredInputs(inputs_));
  }

 protected:
  virtual void run_action(Toolchains& toolchains, const DeclaredInputs& declared) = 0;

  std::vector<std::string> compilers_of(Toolchains& toolchains, const BuildPlan& plan) {
    CompilerIdentity identity;
    for (const ImageJob& job : plan.jobs) identity.add_job(toolchains, job);
    return identity.lines(hashes_);
  }

  std::string file_;
  std::string output_;
  bool is_for_update_ = false;

 private:
  std::string inputs_;
  ToolchainOptions options_;
  std::map<fs::path, std::string> hashes_;
};

/// How well an action suits a job; lower is better. Any action can build any job, so this decides
/// only how much runs in parallel, and how much stays cached when another target is added.
int mismatch_of(const TargetMap& map, const ImageAction& action, const Target& target,
                const std::string& variant) {
  if (action.variant != variant) return 3;
  if (action.selector == target.name) return 0;
  return selectors_cover(map, action.selector, target) ? 1 : 2;
}

/// Returns the compiled jobs of each action.
std::vector<BuildPlan> assign_jobs(const TargetMap& map, const BazelModule& module,
                                   const BuildPlan& plan) {
  std::vector<BuildPlan> parts(module.actions.size());
  for (const ImageJob& job : plan.jobs) {
    if (job.is_prebuilt) continue;
    const std::string variant = module.spec.declared_variant(job.variant);
    std::vector<std::pair<int, size_t>> costs;
    costs.reserve(parts.size());
    for (size_t i = 0; i < parts.size(); ++i) {
      costs.emplace_back(mismatch_of(map, module.actions[i], job.target, variant),
                         parts[i].jobs.size());
    }
    // The job file is in the action's key, so it holds only what decides the image.
    ImageJob own{job.target, job.variant, job.settings, {}, job.excludes};
    for (const std::string& option : module.host_options) {
      if (!is_always_compiled(job.target)) break;
      for (const char* keyword : {"COMPILE_OPTIONS", "LINK_OPTIONS"})
        own.settings.add(keyword, option);
    }
    parts.at(std::ranges::min_element(costs) - costs.begin()).jobs.push_back(std::move(own));
  }
  return parts;
}

class BazelPlanCommand final : public BazelActionCommand {
  void run_action(Toolchains& toolchains, const DeclaredInputs& declared) override {
    const TargetMap& map = toolchains.map();
    const BazelModule module = read_module_file(file_);
    const BuildPlan plan =
        make_plan(map, module.spec, requests_of(map, module), compiler_support(toolchains));
    report(module.spec, plan);

    Manifest taken{.substitutions = plan.substitutions};
    PrebuiltImages prebuilt(map, module.spec);
    for (ImageJob job : plan.jobs) {
      if (!job.is_prebuilt || is_for_update_) continue;
      const PrebuiltMatch match = prebuilt.resolve(job);
      if (!job.is_prebuilt) fail(Fault::kFailed, job.label(), ": ", job.reason, "; build again");
      prebuilt.take(job, match, output_, taken);
    }
    for (ImageRecord& record : taken.images) {
      for (RecordedFile& file : record.inputs.sources) file.path = declared.locate(file.path);
    }
    write_manifest(output_, taken);

    const std::vector<BuildPlan> parts = assign_jobs(map, module, plan);
    for (size_t i = 0; i < parts.size(); ++i) {
      nlohmann::json json = nlohmann::json::parse(plan_to_json(parts[i]));
      json["compilers"] = compilers_of(toolchains, parts[i]);
      write_file(module.actions[i].job_file, json.dump(2));
    }
  }

  std::vector<Request> requests_of(const TargetMap& map, const BazelModule& module) const {
    std::vector<Request> requests = expand_selectors(map, module.selectors);
    if (requests.empty() && module.spec.has_input()) requests = default_requests(map);
    std::erase_if(requests, [&](const Request& request) {
      return is_for_update_ && is_always_compiled(request.target);
    });
    return requests;
  }

  /// Bazel shows whatever an action prints, so the expected case is silent.
  static void report(const ModuleSpec& spec, const BuildPlan& plan) {
    const PrebuiltOptions& prebuilt = spec.prebuilt;
    if (plan.jobs.empty() && !spec.has_input() && plan.notes.empty()) {
      fail(Fault::kBadInput, "prebuilt_dir '", prebuilt.directory.string(),
           "' is missing, holds no images, or is a package of its own");
    }
    std::ranges::for_each(plan.notes, report_note);
    std::ranges::for_each(plan.warnings, report_warning);
    const bool expects_prebuilt =
        !prebuilt.directory.empty() && prebuilt.mode != PrebuiltMode::kSource;
    std::vector<ImageJob> unexpected;
    for (ImageJob job : plan.jobs) {
      if (job.is_prebuilt ? job.reason == kFreshReason
                          : !expects_prebuilt || is_always_compiled(job.target))
        continue;
      job.reason = concat(job.is_prebuilt ? "prebuilt (" : "from source (", job.reason, ")");
      unexpected.push_back(std::move(job));
    }
    std::ranges::for_each(group_by_reason(unexpected), report_note);
  }
};

/// Generated files and other repositories have no place in the source tree.
bool is_outside_source_tree(const fs::path& path) {
  return path_below(fs::current_path() / "bazel-out", path) ||
         path_below(fs::current_path() / "external", path) || !path_below(fs::current_path(), path);
}

class BazelImageCommand final : public BazelActionCommand {
  void run_action(Toolchains& toolchains, const DeclaredInputs& declared) override {
    const std::string json = read_file(file_);
    const BuildPlan plan = plan_from_json(toolchains.map(), json);
    const std::vector<std::string> planned = nlohmann::json::parse(json).at("compilers");
    const auto amend = [&](ImageRecord& record) {
      check_compilers(planned, compilers_of(toolchains, plan));
      for (auto* files : {&record.inputs.sources, &record.inputs.headers}) {
        for (RecordedFile& file : *files) file.path = declared.locate(file.path);
      }
      // Bazel would store the image under the key of the earlier content.
      const std::vector<std::string> changes = check_freshness(record).changes;
      if (!changes.empty())
        fail(Fault::kFailed, record.target, " is already stale: ", join(changes, ", "));
      if (is_for_update_)
        record_by_name(record.inputs, is_outside_source_tree, is_outside_source_tree);
    };
    build_plan(toolchains, plan, output_, {.amend_record = amend});
  }

  static void check_compilers(const std::vector<std::string>& planned,
                              const std::vector<std::string>& found) {
    if (found == planned) return;
    fail(Fault::kNoToolchain, "the compilers differ from those in this action's key",
         "\n  planned: ", join(planned, ", "), "\n  found: ", join(found, ", "),
         "\nRun `bazel clean`, and give all remote workers the same compilers");
  }
};

}  // namespace

const CommandInfo kBazelPlanCommand = {"bazel-plan", make_command<BazelPlanCommand>};
const CommandInfo kBazelImageCommand = {"bazel-image", make_command<BazelImageCommand>};

}  // namespace devbin
