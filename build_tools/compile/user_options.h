// What devbin must know of the options that a user gives for compilers and linkers.
#pragma once

#include "build_tools/compile/module_spec.h"

namespace devbin {

/// Whether they ask for debug information, which must then not be stripped.
bool wants_debug_information(const BuildSettings& settings);

/// Each `-mllvm X` among the options for clang.
CommandLine llvm_options(const BuildSettings& settings);

/// Those that choose the system's headers: another sysroot, target or host compiler.
CommandLine system_options(const BuildSettings& settings);

/// The files that they name, which no depfile lists: `@flags`, `lib.bc`, `-Wl,-T,script`.
std::vector<std::filesystem::path> files_in_options(const BuildSettings& settings);

/// Throws kUsage for one of `options` that begins with one of `prefixes`: it is meant for a later
/// step, which `compiler` does not run here. `flag` is the one that reaches that step.
void refuse_options(const CommandLine& options, std::initializer_list<std::string_view> prefixes,
                    std::string_view compiler, std::string_view flag);

}  // namespace devbin
