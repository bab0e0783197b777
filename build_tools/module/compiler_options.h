// What devbin must know of the options that a user gives for compilers and linkers.
#pragma once

#include "build_tools/module/settings.h"
#include "support/process.h"

namespace devbin {

/// Whether they ask for debug information, which must then not be stripped.
bool wants_debug_information(const Settings& settings);

/// Each `-mllvm X` among the options for clang.
CommandLine llvm_options(const Settings& settings);

/// Those that choose the system's headers: another sysroot, target or host compiler.
CommandLine system_options(const Settings& settings);

/// The include directories of the settings, the options and the environment, in the order in which
/// compilers search them, as logical paths.
std::vector<fs::path> search_directories(const Settings& settings);

/// The existing files that `arguments` name, which no depfile lists: `lib.bc`, `-Wl,-T,script`,
/// `-L. -lm2`, and `@flags` with what that file names. Known output options are skipped.
std::vector<fs::path> files_in_arguments(const CommandLine& arguments);

/// The same for all options of the settings.
std::vector<fs::path> files_in_options(const Settings& settings);

/// Throws kUsage for one of `options` that begins with one of `prefixes`: it is meant for a later
/// step, which `compiler` does not run here. `flag` is the one that reaches that step.
void reject_options(const CommandLine& options, std::initializer_list<std::string_view> prefixes,
                    std::string_view compiler, std::string_view flag);

}  // namespace devbin
