// Builds images: in parallel, only those that are out of date, and all of them or none.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "build_tools/module/plan.h"
#include "support/staged_files.h"

namespace devbin {

struct BuildOptions {
  /// Or "isa" (PTX, or assembly) or "llvm" (IR as text), which are written in the image's place,
  /// under their own extensions.
  std::string emit = "bin";
  uint32_t parallel = 0;  ///< The most programs at a time; 0 for one on each core.
  bool dry_run = false;   ///< Prints the commands on standard output, and runs none.
  bool verbose = false;
  bool keep_intermediates = false;
};

struct BuiltImage {
  std::filesystem::path path;
  std::string hash;  ///< Its content_hash().
  InputSet inputs;   ///< The project's own files; not devbin's or the system's.
  /// The inputs and the toolchain's files, compilers included: for a build system's depfile.
  std::vector<std::filesystem::path> watched_files;
  std::string toolchain;  ///< "clang 22.1.8, ptxas 13.0.88"
  bool rebuilt = false;   ///< False where it was up to date, and so left untouched.
};

/// Adds further changes to the directory, before any of the images is in its place.
using FinishBuild = std::function<void(std::span<const BuiltImage>, StagedFiles&)>;

/// Writes each job's image at `directory / job.file()`, after reading it back against its target.
/// The results are in the order of the jobs. Processes may build side by side into one directory.
std::vector<BuiltImage> build_images(Toolchains& toolchains, std::span<const ImageJob> jobs,
                                     const std::filesystem::path& directory,
                                     const BuildOptions& options, const FinishBuild& finish = {});

/// Puts built images into their vendors' own containers, one for each vendor and variant: a fatbin,
/// or an offload bundle. Returns the files, which are staged beside the images.
std::vector<std::filesystem::path> build_containers(Toolchains& toolchains,
                                                    std::span<const ImageJob> jobs,
                                                    const std::filesystem::path& directory,
                                                    const BuildOptions& options,
                                                    StagedFiles& staged);

/// The text of a compile_commands.json with an entry for each source of each job.
std::string compile_commands_json(Toolchains& toolchains, std::span<const ImageJob> jobs);

}  // namespace devbin
