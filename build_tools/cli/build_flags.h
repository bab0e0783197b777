// The flags of every command that compiles. docs/building.md describes them.
#pragma once

#include "build_tools/cli/command.h"
#include "build_tools/compile/build.h"

namespace devbin {

/// A module's settings. `--for` and `--variant` each open a section, which lasts until the next.
void declare_module_flags(Flags& flags, ModuleSpec& spec);

/// They come before the sources of `--source`.
void add_positional_sources(const std::vector<std::string>& sources, ModuleSpec& spec);

/// Where the compilers are, for a command that only looks at them.
void declare_compiler_search_flags(Flags& flags, ToolchainOptions& options);

/// The same, and how they are started.
void declare_toolchain_flags(Flags& flags, ToolchainOptions& options);

/// How a build runs and what it shows. The command declares its own --emit.
void declare_build_flags(Flags& flags, BuildOptions& options);

}  // namespace devbin
