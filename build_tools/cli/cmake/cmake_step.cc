#include "build_tools/cli/cmake/cmake_step.h"

#include <algorithm>

#include "build_tools/cli/build_flags.h"
#include "build_tools/cli/cmake/search_variables.h"
#include "build_tools/cli/run/native_devices.h"
#include "support/error.h"
#include "support/report.h"
#include "targets/selectors.h"

namespace devbin {

void CmakeStep::declare(Flags& flags) {
  flags.option("--directory", directory_text_, "The module's directory", {.required = true});
  flags.option("--library", library_, "The library target", {.required = true});
  flags.option("--module", module_, "The module's name", {.required = true});
  flags.flag("--with-library", stage_.is_library, "The call is devbin_add_kernels");
  flags.option("--mode", default_mode_, "DEVBIN_MODE", {});
  flags.option("--targets", default_targets_, "DEVBIN_TARGETS", {});
  flags.option("--source-tree", trees_.source_trees, "A root of the project's sources", {});
  flags.option("--build-tree", trees_.build_trees, "A root of its build", {});
  flags.option("--host-option", host_options_, "Aims the C compiler at a cross target", {});
  declare_toolchain_flags(flags, toolchain_options_);
}

void CmakeStep::read_call() {
  call_ =
      parse_call(read_file(directory_ / (stage_.is_evaluated ? "evaluated_call" : "call")), stage_);
  const std::string mode = call_.mode.empty() ? default_mode_ : call_.mode;
  if (!has_name(std::vector<std::string>{"auto", "prebuilt", "source"}, mode)) {
    fail(Fault::kUsage, "unknown mode '", mode, "'; ", call_.mode.empty() ? "DEVBIN_MODE" : "MODE",
         " is auto, prebuilt or source");
  }
  call_.mode = lower_case(mode);
  if (!stage_.is_evaluated) return;

  if (!host_options_.empty()) {
    call_.spec.for_targets.push_back(
        {"host", {.compile_options = host_options_, .link_options = host_options_}});
  }
  std::vector<fs::path>& directories = call_.spec.common.include_directories;
  for (const fs::path directory : split_cmake_list(read_file(directory_ / "linked_includes"))) {
    // The tool brings devbin's own headers, which must not pass for the project's.
    if (fs::exists(directory / "devbin/kernel.h") || std::ranges::count(directories, directory) > 0)
      continue;
    directories.push_back(directory);
    trees_.linked_include_directories.push_back(directory);
  }
}

void CmakeStep::run(const TargetMap& map) {
  directory_ = directory_text_;
  const auto run_all = [&] {
    read_call();
    if (stage_.is_evaluated) {
      has_own_options_ = restore_search_variables(variables_file());
    } else {
      remember_search_variables(variables_file());
    }
    Toolchains toolchains(map, toolchain_options_);
    run_step(map, toolchains);
  };
  // While the project is configured, CMake shows which call it is.
  stage_.is_evaluated ? about(concat("module '", module_, "'"), run_all) : run_all();
}

std::vector<Request> CmakeStep::requests(const TargetMap& map) const {
  std::string selectors = call_.targets;
  if (selectors.empty() && (call_.has_sources() || !call_.prebuilt_directory.empty())) {
    selectors = default_targets_;
  }
  if (selectors.empty() && call_.has_sources()) return default_requests(map);
  if (selectors.empty()) return {};
  return expand_selectors(map, selectors, native_devices);
}

std::string CmakeStep::image_directory_name(const ImageJob& job) {
  std::string name = image_label(job);
  std::ranges::replace(name, ':', '_');
  return name;
}

fs::path CmakeStep::variables_file() const {
  return fs::path(toolchain_options_.work_directory) / "search_variables";
}

void CmakeStep::say(std::string_view line) const {
  print_line(concat("devbin: ", module_, ": ", line));
}

}  // namespace devbin
