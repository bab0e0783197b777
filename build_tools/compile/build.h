// Builds images: in parallel, only those that are out of date, and all of them or none.
#pragma once

#include "build_tools/compile/compiler.h"
#include "support/staged_files.h"

namespace devbin {

struct BuildOptions {
  Emit emit = Emit::kImage;
  bool with_containers = false;  ///< Also write a fatbin or an offload bundle for each variant.
  uint32_t parallel = 0;  ///< The maximum number of programs at a time; 0 for one on each core.
  bool dry_run = false;   ///< Print the commands on standard output, and run none.
  bool verbose = false;
  bool keep_intermediates = false;
  bool with_manifest = true;                       ///< Only images get one.
  std::function<void(ImageRecord&)> amend_record;  ///< Called before the manifest is written.
};

struct BuildResult {
  Manifest manifest;              ///< Its images are in the order of the jobs.
  std::vector<fs::path> written;  ///< The containers, and the images that were not up to date.
  /// The inputs and the toolchain's files, compilers included: for a build system's depfile.
  std::vector<fs::path> watched_files;
};

/// Compiles each job of the plan to `directory / job.file()`, and reads it back against its target.
/// A failure leaves the directory as it was. Of other files, only those that the earlier manifest
/// listed are removed. Several processes may build into one directory at the same time.
BuildResult build_plan(Toolchains& toolchains, const BuildPlan& plan, const fs::path& directory,
                       const BuildOptions& options);

/// Stages the manifest `now`, and the removal of the intact files that only `before` lists.
void stage_manifest(const fs::path& directory, const Manifest& before, const Manifest& now,
                    StagedFiles& staged);

/// Throws kUsage if committing would replace or remove one of the inputs.
void check_inputs_survive(const std::vector<fs::path>& inputs, const StagedFiles& staged);

}  // namespace devbin
