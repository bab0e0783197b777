// Compiles a Triton kernel, by running triton_producer.py in the user's Python.
#pragma once

#include "build_tools/compile/steps.h"
#include "build_tools/module/plan.h"

namespace devbin {

/// Throws kNoToolchain if there is no Python with a Triton release that devbin supports.
std::optional<Unsupported> unsupported_by_triton(Toolchains& toolchains, const ImageJob& job);

/// Imports the kernel's file, to learn the configurations of its @triton.autotune.
TunedConfigs triton_configs(Toolchains& toolchains, const ImageJob& job);

Step triton_step(const CompileContext& context, const fs::path& output, const fs::path& metadata);

}  // namespace devbin
