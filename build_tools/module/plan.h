// From a module and the requested targets to the images that it needs. plan_module() is the whole;
// its steps stand alone for prebuilt images, and only fit_to_toolchain() needs a compiler.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "build_tools/compile/toolchains.h"
#include "build_tools/manifest/manifest.h"
#include "build_tools/module/module_spec.h"
#include "targets/target_map.h"

namespace devbin {

struct IdleSetting {
  std::string text;  ///< "--link-option=-s".
  std::string reason;
};

/// All that decides one image.
struct ImageJob {
  Target target;
  std::string variant;
  BuildSettings settings;  ///< The common ones, then its sections' in the order written.
  bool relocatable = false;
  std::string excludes;           ///< A device list, for the image's Rule.
  std::vector<IdleSetting> idle;  ///< Taken out of `settings`, as no step would get them.
  /// For a PTX image: the ptxas options that it does not use itself. Its check runs with them, so
  /// that a cubin of the same code can share the run.
  CommandLine cubin_ptxas_options;

  /// Its place in a directory of images: the variant's subdirectory, if any, and image_file_name().
  std::filesystem::path file() const;
};

struct Plan {
  std::vector<ImageJob> jobs;
  std::vector<Substitution> substitutions;
  std::vector<std::string> notes;  ///< For the build log: each step, and each target left out.
};

/// What is built if the user names no targets. As with `all`, a vendor whose compilers cannot take
/// the module's sources is left out.
std::vector<Request> default_requests(const TargetMap& map);

/// Intersects the requests with what the module supports and excludes.
std::vector<Request> fit_to_module(const TargetMap& map, const ModuleSpec& spec,
                                   const std::vector<Request>& requests,
                                   std::vector<std::string>& notes);

/// The images of one target: one for each variant. Throws kUsage for settings that it cannot take.
std::vector<ImageJob> jobs_for_target(const TargetMap& map, const ModuleSpec& spec,
                                      const Target& target);

/// The jobs for requests that already fit the module. Throws kNoToolchain for a target that is
/// named outright and cannot be built, and where a vendor's compiler is missing altogether.
Plan fit_to_toolchain(const TargetMap& map, const ModuleSpec& spec,
                      const std::vector<Request>& requests, Toolchains& toolchains);

Plan plan_module(const TargetMap& map, const ModuleSpec& spec, const std::vector<Request>& requests,
                 Toolchains& toolchains);

}  // namespace devbin
