// Runs a step whose failure the caller handles, as by trying again with other flags.
#pragma once

#include "build_tools/compile/image_build.h"

namespace devbin {

/// Unlike ImageBuild::run(), it prints nothing, and a failure does not stop the build. In a
/// rehearsal it lists the command and reports success.
inline ProcessResult try_step(ImageBuild& build, const CommandLine& command) {
  return build.try_run(command);
}

}  // namespace devbin
