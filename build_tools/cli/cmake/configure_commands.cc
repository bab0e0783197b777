// The commands that run while a CMake project is configured.
#include <algorithm>
#include <set>

#include "build_tools/cli/build_flags.h"
#include "build_tools/cli/cmake/build_tree.h"
#include "build_tools/cli/cmake/module_command.h"
#include "build_tools/cli/plan_json.h"
#include "build_tools/cli/run/devices.h"
#include "build_tools/manifest/freshness.h"
#include "build_tools/module/prebuilt_images.h"
#include "build_tools/pack/pack_writer.h"
#include "support/paths.h"
#include "support/report.h"

namespace devbin {
namespace {

/// Plans a module, stores the plan for the build, and answers with the variables that kernels.cmake
/// reads.
class CmakeConfigureCommand final : public CMakeModuleCommand {
 public:
  CmakeConfigureCommand() : CMakeModuleCommand(false) {}

 private:
  void run_step(Toolchains& toolchains) override {
    const TargetMap& map = toolchains.map();
    answer_for_library(map);
    if (call_.has_module || !stage_.is_library) {
      check_call();
      const BuildPlan plan =
          make_plan(map, call_.spec, requests(map), compiler_support(toolchains));
      log_plan(plan);
      append(call_.warnings, plan.warnings);
      store(plan);
      answer_for_images(plan);
      answer_for_inputs(plan);
    } else {
      expand_selectors(map, call_.text("TARGETS"), native_devices);  // To report a typo here.
      answer("default_targets", {call_.text("TARGETS")});
    }
    answer("warnings", {join(call_.warnings, "\n")});
    write_file(directory_ / "answer.cmake", answer_);
  }

  /// Sets a list. Its items are bracket arguments, which can hold any text except their own end.
  void answer(std::string_view variable, const std::vector<std::string>& values) {
    answer_ += concat("set(answer_", variable);
    for (const std::string& value : values) {
      std::string equals = "=";
      while (value.find("]" + equals) != std::string::npos) equals += '=';
      if (!value.empty()) answer_ += concat(" [", equals, '[', value, ']', equals, ']');
    }
    answer_ += ")\n";
  }

  void answer_for_library(const TargetMap& map) {
    const auto has = [&](const char* keyword) { return call_.values.contains(keyword); };
    const auto flag = [&](const char* keyword, const std::string& name) {
      return has(keyword) ? name + call_.text(keyword) : "";
    };
    if (!has("SIDE_FILES") && (has("SIDE_FILE_DIR") || has("SIDE_FILE_DESTINATION"))) {
      fail(Fault::kUsage, "SIDE_FILE_DIR and SIDE_FILE_DESTINATION need SIDE_FILES; add it");
    }
    for (const char* keyword : {"LAUNCHERS", "OVERRIDE_VARIABLE", "SIDE_FILES", "COMPRESS"}) {
      if (!has("STANDALONE") || !has(keyword)) continue;
      if (keyword == std::string_view("COMPRESS") && call_.text(keyword) == "none") continue;
      fail(Fault::kUsage, keyword, " needs the runtime, which STANDALONE does not use; remove one");
    }
    about("REQUIRE", [&] { expand_devices(map, call_.text("REQUIRE")); });
    answer("has_module", {call_.has_module ? "ON" : "OFF"});
    answer("required", {call_.text("REQUIRE")});
    answer("pack_flags",
           {flag("COMPRESS", "--compress="),
            flag("ALLOW_DIFFERENT_PARAMS", "--allow-different-params"),
            has("SIDE_FILES") ? "--side-files" : "", flag("SIDE_FILE_DIR", "--side-file-dir=")});
    if (!has("LAUNCHERS") && has("LAUNCHER_INCLUDES")) {
      fail(Fault::kUsage, "LAUNCHER_INCLUDES needs LAUNCHERS; add it");
    }
    std::vector<std::string> embed_flags = {
        flag("OVERRIDE_VARIABLE", "--override-variable="), flag("EMBED_METHOD", "--method="),
        flag("STANDALONE", "--standalone"), has("LAUNCHERS") ? "--launchers" : ""};
    for (const std::string& header : call_.values["LAUNCHER_INCLUDES"]) {
      // Any other name is looked up in the program's include directories.
      embed_flags.push_back("--launcher-include=" +
                            (fs::is_regular_file(header) ? fs::absolute(header).string() : header));
    }
    answer("embed_flags", embed_flags);
    answer("embed_method", {call_.text("EMBED_METHOD")});
    answer("side_file_hosts", call_.values["SIDE_FILES"]);
    answer("side_file_dir", {call_.text("SIDE_FILE_DIR")});
    answer("side_file_destination", {call_.text("SIDE_FILE_DESTINATION")});
  }

  void check_call() const {
    const ModuleSpec& spec = call_.spec;
    check_module_name(module_);
    if (!spec.has_input() && spec.prebuilt.named_files.empty() && spec.prebuilt.directory.empty()) {
      fail(Fault::kUsage,
           "the module is empty; give SOURCES, SOURCE_LIST, PRODUCER, PREBUILT_DIR or IMAGES");
    }
    for (const fs::path& source : spec.all_sources()) {
      if (fs::is_regular_file(source) || is_placeholder_source(source) ||
          trees_.is_generated(source))
        continue;
      fail(Fault::kBadInput, "the source '", source.string(), "' is missing; correct its path, or ",
           "if the build generates it, give its full path in the build tree");
    }
    if (!spec.has_input() && !spec.prebuilt.directory.empty() &&
        spec.prebuilt.mode == PrebuiltMode::kSource) {
      fail(
          Fault::kUsage,
          "the mode is source, and the module has no SOURCES; give them, or give it MODE prebuilt");
    }
  }

  void log_plan(BuildPlan plan) const {
    if (plan.jobs.empty() && !call_.spec.has_input() && plan.notes.empty()) {
      fail(Fault::kBadInput, "PREBUILT_DIR '", call_.spec.prebuilt.directory.string(),
           "' is missing or holds no images; `devbin build -o` writes them");
    }
    for (const std::string& note : plan.notes) log(note);
    for (ImageJob& job : plan.jobs)
      job.reason = concat(job.is_prebuilt ? "prebuilt (" : "from source (", job.reason, ")");
    for (const std::string& line : group_by_reason(plan.jobs)) log(line);
  }

  /// Each image's rule depends on its own part of the plan, so that a change to another image does
  /// not run it.
  void store(const BuildPlan& plan) const {
    write_file_if_changed(directory_ / "plan.json", plan_to_json(plan));
    if (plan.jobs.empty()) write_manifest(directory_ / "none", {});
    for (const ImageJob& job : plan.jobs) {
      const fs::path directory = directory_ / image_directory_name(job);
      write_file_if_changed(directory / "job.json", plan_to_json({{job}}));
      // Make and Ninja miss a new header that hides another, and a file replaced by an older one.
      const auto is_outdated = [](const ImageRecord& record) {
        return record.file.starts_with(kTakenDirectory) || !check_freshness(record).changes.empty();
      };
      if (!job.is_prebuilt &&
          std::ranges::any_of(read_manifest(directory).value_or(Manifest{}).images, is_outdated)) {
        fs::remove(directory / kManifestName);
      }
    }
  }

  void answer_for_images(const BuildPlan& plan) {
    std::vector<std::string> labels, directories, is_compiled, side_files, families;
    for (const ImageJob& job : plan.jobs) {
      labels.push_back(job.label());
      directories.push_back(image_directory_name(job));
      is_compiled.emplace_back(job.is_prebuilt ? "OFF" : "ON");
      side_files.push_back(side_file_name(library_ + ".dbpack", job.target));
      families.push_back(job.target.family);
    }
    answer("images", labels);
    answer("image_directories", directories);
    answer("image_is_compiled", is_compiled);
    answer("side_files", side_files);
    answer("families", families);
    const fs::path& prebuilt = call_.spec.prebuilt.directory;
    const bool can_update = call_.spec.has_input() && !prebuilt.empty();
    answer("updated_directory",
           {can_update ? resolved_path(prebuilt / kManifestName).parent_path().string() : ""});
  }

  void answer_for_inputs(const BuildPlan& plan) {
    // Depfiles name all other sources; these have to be generated first.
    std::vector<std::string> depends = call_.unevaluated_dependencies;
    for (const fs::path& source : call_.spec.all_sources()) {
      if (trees_.is_generated(source)) depends.push_back(source);
    }
    answer("depends", depends);

    std::vector<fs::path> inputs = plan.inputs;
    std::ranges::copy(call_.source_lists, std::back_inserter(inputs));
    std::set<std::string> paths;
    for (const fs::path& input : trees_.with_link_directories(inputs))
      paths.insert(spellable_path(input, directory_));
    answer("configure_depends", {paths.begin(), paths.end()});
  }

  std::string answer_;
};

/// Answers with the selectors for which a compiler is installed.
class CmakeFindTargetsCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.option("selectors", selectors_, "What to look for", {.required = true});
    flags.option("--answer", answer_, "The file for the result", {.required = true});
    flags.option("--host-option", host_options_, "Ignored", {});
    declare_toolchain_flags(flags, toolchain_options_);
  }

  void run(const TargetMap& map) override {
    remember_search_variables(search_variables_file(toolchain_options_.work_directory));
    Toolchains toolchains(map, toolchain_options_);
    toolchains.check_options();
    ModuleSpec spec;
    spec.common.add("SOURCES", "any.c");
    std::vector<std::string> found;
    const std::string all = join(selectors_, " ");
    for (const std::string_view selector : split(all, kSelectorSeparators)) {
      const std::vector<Request> requests = expand_selectors(map, selector, native_devices);
      try {
        if (!make_plan(map, spec, requests, compiler_support(toolchains)).jobs.empty()) {
          found.emplace_back(selector);
        }
      } catch (const Failure& failure) {
        if (failure.fault() != Fault::kNoToolchain) throw;
        const std::string_view message = failure.what();
        print_line(
            concat("devbin: leaving out ", selector, ": ", message.substr(0, message.find('\n'))));
      }
    }
    if (found.empty())
      fail(Fault::kNoToolchain, "no compiler was found for any of ", all, "; see `devbin doctor`");
    write_file_if_changed(answer_, join(found, ";"));
  }

 private:
  std::vector<std::string> selectors_;
  std::string answer_;
  std::vector<std::string> host_options_;
  ToolchainOptions toolchain_options_;
};

}  // namespace

const CommandInfo kCmakeConfigureCommand = {"cmake-configure", make_command<CmakeConfigureCommand>};
const CommandInfo kCmakeFindTargetsCommand = {"cmake-find-targets",
                                              make_command<CmakeFindTargetsCommand>};

}  // namespace devbin
