// The build plan of a module: a job for each image, prebuilt or compiled. It is data, and making it
// runs no compile step. `devbin build`, `devbin run` and the CMake functions all start from it.
#pragma once

#include <functional>
#include <optional>

#include "build_tools/module/module_spec.h"
#include "support/error.h"

namespace devbin {

struct BuildPlan {
  std::vector<ImageJob> jobs;
  std::vector<Substitution> substitutions;
  std::vector<std::string>
      notes;  ///< For the build log: each substitution, and each target left out.
  std::vector<std::string> warnings;
  std::vector<fs::path> inputs;  ///< The files and directories whose change calls for a new plan.
};

/// Why one target cannot be built, although others of its vendor may be.
struct Unsupported {
  std::string reason;  ///< It goes into manifests, so it holds no path.
  Fault fault = Fault::kNoToolchain;
  std::optional<Target> other_name;  ///< The toolchain's own name for the same chip.
};

/// The configurations of a kernel's autotuner; none for an ordinary kernel.
struct TunedConfigs {
  std::vector<std::string> names;
  std::vector<fs::path> inputs;  ///< The files that they depend on.
};

/// What planning needs to know about the installed compilers. It asks only if a job is compiled.
struct CompilerSupport {
  std::function<void()> check_options;
  /// Throws kNoToolchain if the vendor's compiler is missing altogether.
  std::function<std::optional<Unsupported>(const ImageJob&)> find_unsupported;
  /// Only for a Triton kernel.
  std::function<TunedConfigs(const ImageJob&)> tuned_configs = {};
};

/// With no requests, the plan has every prebuilt image. Throws kNoToolchain for an explicitly named
/// target that cannot be built, and kFailed for images that can be neither taken nor compiled.
BuildPlan make_plan(const TargetMap& map, const ModuleSpec& spec,
                    const std::vector<Request>& requests, const CompilerSupport& support);

/// Throws kFailed, listing the jobs that have no prebuilt image and that `spec` forbids compiling.
void check_may_compile(const ModuleSpec& spec, const std::vector<ImageJob>& jobs);

/// One line for each distinct reason, with the images that have it.
std::vector<std::string> group_by_reason(const std::vector<ImageJob>& jobs);

}  // namespace devbin
