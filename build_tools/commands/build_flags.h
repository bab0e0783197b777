// The flags of every command that compiles. docs/building.md describes them.
#pragma once

#include "build_tools/commands/command.h"
#include "build_tools/compile/build_images.h"

namespace devbin {

/// `--for SELECTORS` and `--variant NAME` each open a section, which lasts until the next. Before
/// the first, these are common; after it, they belong to the section:
///   --source FILE, -I DIR, -D NAME[=VALUE], --compile-option=X, --ptxas-option=X, --link-option=X,
///   --code-object-version N, --wave-size N, --attribute KEY=VALUE,
///   --producer COMMAND (split_words() reads it; given again, it adds words).
/// For the whole module: --supports LIST, --excludes LIST, --relocatable, --strict.
/// The command declares its own positional arguments, and adds them to `spec.common.sources`.
void declare_module_flags(Flags& flags, ModuleSpec& spec);

/// --toolchain KIND, --rocm-root DIR, --llvm-tools-dir DIR, --cuda-root DIR,
/// --cuda-root-for SELECTORS=DIR, --tool NAME=PATH, --clang-resource-dir DIR, --device-libs-dir
/// DIR,
/// --compiler-launcher COMMAND, --work-dir DIR.
void declare_toolchain_flags(Flags& flags, ToolchainOptions& options);

/// -j N, --dry-run, --verbose, --keep-intermediates. The command declares its own --emit.
void declare_build_flags(Flags& flags, BuildOptions& options);

}  // namespace devbin
