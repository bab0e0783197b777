#include "build_tools/cli/cmake/module_command.h"

#include <algorithm>

#include "build_tools/cli/build_flags.h"
#include "build_tools/cli/cmake/build_tree.h"
#include "build_tools/cli/plan_json.h"
#include "build_tools/cli/run/devices.h"
#include "support/report.h"

namespace devbin {

void CMakeModuleCommand::declare(Flags& flags) {
  flags.option("--directory", directory_text_, "The module's directory", {.required = true});
  flags.option("--library", library_, "The library target", {.required = true});
  flags.option("--module", module_, "The module's name", {.required = true});
  flags.flag("--with-library", stage_.is_library, "The call is devbin_add_kernels");
  flags.option("--mode", default_mode_, "DEVBIN_MODE", {});
  flags.option("--targets", default_targets_, "The library's TARGETS, or DEVBIN_TARGETS", {});
  flags.option("--source-tree", trees_.source_trees, "A root of the project's sources", {});
  flags.option("--build-tree", trees_.build_trees, "A root of its build", {});
  flags.option("--host-option", host_options_, "An option for the C cross compiler", {});
  declare_toolchain_flags(flags, toolchain_options_);
}

void CMakeModuleCommand::read_call() {
  call_ =
      parse_call(read_file(directory_ / (stage_.is_evaluated ? "evaluated_call" : "call")), stage_);
  const bool has_own_mode = call_.values.contains("MODE");
  const std::string mode = has_own_mode ? call_.values["MODE"].back() : default_mode_;
  const std::optional<PrebuiltMode> known_mode = find_prebuilt_mode(mode);
  if (!known_mode) {
    fail(Fault::kUsage, "unknown mode '", mode, "'; ", has_own_mode ? "MODE" : "DEVBIN_MODE",
         " is auto, prebuilt or source");
  }
  ModuleSpec& spec = call_.spec;
  spec.prebuilt.mode = *known_mode;
  spec.prebuilt.generated_files_exist = stage_.is_evaluated;
  spec.prebuilt.missing_hint =
      !spec.has_input() ? "add the images, or take their targets out; the module has no SOURCES to "
                          "build them from"
      : spec.prebuilt.directory.empty()
          ? "add a PREBUILT_DIR, or set the mode (MODE or DEVBIN_MODE) to auto"
          : concat("build the target ", library_,
                   "-update-prebuilt; if the project does not configure, first set the mode (MODE "
                   "or DEVBIN_MODE) to auto");
  if (!stage_.is_evaluated) return;

  for (const std::string& option : host_options_) {
    Settings& settings = spec.sections.emplace_back(Section{"host"}).settings;
    for (const char* keyword : {"COMPILE_OPTIONS", "LINK_OPTIONS"}) settings.add(keyword, option);
  }
  for (const fs::path directory : split_cmake_list(read_file(directory_ / "linked_includes"))) {
    // The tool brings devbin's own headers, which must not be taken for the project's.
    if (fs::exists(directory / "devbin/kernel.h") ||
        std::ranges::count(spec.common.paths("INCLUDE_DIRECTORIES"), directory) > 0)
      continue;
    spec.common.add("INCLUDE_DIRECTORIES", directory);
    trees_.linked_include_directories.push_back(directory);
  }
}

void CMakeModuleCommand::run(const TargetMap& map) {
  directory_ = directory_text_;
  const auto run_all = [&] {
    read_call();
    const fs::path variables = search_variables_file(toolchain_options_.work_directory);
    if (stage_.is_evaluated) {
      has_own_options_ = restore_search_variables(variables);
    } else {
      remember_search_variables(variables);
    }
    Toolchains toolchains(map, toolchain_options_);
    run_step(toolchains);
  };
  // While the project is configured, CMake itself shows which call it is.
  stage_.is_evaluated ? about(concat("module '", module_, "'"), run_all) : run_all();
}

std::vector<Request> CMakeModuleCommand::requests(const TargetMap& map) const {
  const ModuleSpec& spec = call_.spec;
  std::string selectors = call_.text("TARGETS");
  if (selectors.empty() && (spec.has_input() || !spec.prebuilt.directory.empty()))
    selectors = default_targets_;
  if (selectors.empty() && spec.has_input()) return default_requests(map);
  return expand_selectors(map, selectors, native_devices);
}

BuildPlan CMakeModuleCommand::read_plan(const TargetMap& map, const fs::path& file) const {
  BuildPlan plan = plan_from_json(map, read_file(file));
  for (ImageJob& job : plan.jobs) {
    const ImageJob evaluated = make_job(map, call_.spec, job.target, job.variant);
    job.settings = evaluated.settings;
    job.unused = evaluated.unused;
  }
  return plan;
}

std::string CMakeModuleCommand::image_directory_name(const ImageJob& job) {
  std::string name = job.label();
  std::ranges::replace(name, ':', '_');
  return name;
}

void CMakeModuleCommand::log(std::string_view line) const {
  print_line(concat("devbin: ", module_, ": ", line));
}

}  // namespace devbin
