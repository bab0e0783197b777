// The flags of every command that compiles. docs/building.md describes them.
#pragma once

#include "build_tools/cli/command.h"
#include "build_tools/compile/build_images.h"

namespace devbin {

/// A module's settings. `--for` and `--variant` each open a section, which lasts until the next.
/// The command declares its own positional arguments, and adds them to `spec.common.sources`.
void declare_module_flags(Flags& flags, ModuleSpec& spec);

/// Where the compilers are, for a command that only looks at them.
void declare_compiler_search_flags(Flags& flags, ToolchainOptions& options);

/// The same, and how they are started.
void declare_toolchain_flags(Flags& flags, ToolchainOptions& options);

/// How a build runs and what it shows. The command declares its own --emit.
void declare_build_flags(Flags& flags, BuildOptions& options);

}  // namespace devbin
