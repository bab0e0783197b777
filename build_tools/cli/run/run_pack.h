// Makes a pack in memory from the inputs of `devbin run`. Temporary files are removed before the
// launch, so a kernel that crashes the process leaves none behind.
#pragma once

#include <string>
#include <vector>

#include "build_tools/compile/build.h"
#include "build_tools/pack/pack_writer.h"

namespace devbin {

struct RunBuild {
  ModuleSpec spec;
  ToolchainOptions toolchain;
  BuildOptions options;
  std::string form;  ///< "bin", "isa" or "fatbin": the value of --emit. May be empty.
};

struct RunPack {
  std::string bytes;
  std::vector<DeviceImage> images;  ///< What is in it. Their bytes can no longer be read.
};

/// PTX counts as an image unless `build` has settings. Throws kUsage if `build` has settings and an
/// input is an image, since they would be ignored.
bool needs_building(const std::vector<std::string>& inputs, const RunBuild& build);

/// Builds for exact processors instead of generic targets, since every driver loads those.
RunPack build_run_pack(const TargetMap& map, const std::vector<std::string>& sources,
                       RunBuild build, const std::vector<Request>& requests);

/// Several inputs make one module. `module` narrows down a single input, if it is not empty.
/// With `requests`, only the images of those targets are kept.
RunPack gather_run_pack(const TargetMap& map, const std::vector<std::string>& inputs,
                        const std::string& module, const std::vector<Request>& requests);

}  // namespace devbin
