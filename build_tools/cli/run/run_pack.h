// From whatever `devbin run` is given to a pack in memory. No file is left by the time it returns,
// so a kernel that crashes the process leaves none either.
#pragma once

#include <string>
#include <vector>

#include "build_tools/compile/build.h"
#include "build_tools/pack/pack_image.h"

namespace devbin {

struct RunBuild {
  ModuleSpec spec;
  ToolchainOptions toolchain;
  BuildOptions options;
  std::string form;  ///< "bin", "isa" or "fatbin": what the image is made by way of. May be empty.
};

struct RunPack {
  std::string bytes;
  std::vector<PackImage> images;  ///< What is in it. Their bytes can no longer be read.
};

/// PTX is an image too, unless `build` asks for more than loading it. Throws where `build`
/// has settings that images, which are not built, would drop.
bool needs_building(const std::vector<std::string>& inputs, const RunBuild& build);

/// Processors are built exactly, as every runtime loads those.
RunPack build_run_pack(const TargetMap& map, const std::vector<std::string>& sources,
                       RunBuild build, const std::vector<Request>& requests);

/// Several inputs make one module. `module` narrows down a single input, if it is not empty.
/// With `requests`, only the images of those targets are kept.
RunPack gather_run_pack(const TargetMap& map, const std::vector<std::string>& inputs,
                        const std::string& module, const std::vector<Request>& requests);

}  // namespace devbin
