// The environment variables that change what a compiler writes.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "build_tools/prebuilt/input_set.h"

namespace devbin {

/// The variables that add options to the tools in `toolchain`, such as "nvcc 13.0.88,
/// ptxas 13.0.88", with their present values. Options that only choose a host compiler are part of
/// the toolchain, and are left out.
Environment option_variables(std::string_view toolchain);

/// "NAME=VALUE" settings that take those options away again.
std::vector<std::string> variables_without_options();

/// The directories in CPATH and the variables like it, in the order in which they are searched.
std::vector<fs::path> include_path_variables();

/// The names of all variables that can change a compiler's output.
const std::vector<std::string>& compiler_variable_names();

/// Those variables with their present values, for a cache key.
std::string compiler_environment_key();

/// "NAME=VALUE NAME=VALUE", quoted as for a shell.
std::string environment_text(const Environment& environment);

}  // namespace devbin
