// Finds a module's kernels and variables by the names that people type.
#pragma once

#include <string>
#include <string_view>

#include "runtime/pack/kernel_table.h"

namespace devbin {

/// `name` is a symbol or a C++ name. Returns an index in `table`. Throws kNotFound with a hint, and
/// kUsage with the candidates for an ambiguous name. `module` and `target` are for messages.
size_t find_kernel(const KernelTable& table, std::string_view name, std::string_view module,
                   std::string_view target);

/// The symbol of the variable with that C++ name; empty if there is none. Throws kUsage as above.
std::string find_variable_symbol(const KernelTable& table, std::string_view name,
                                 std::string_view module);

}  // namespace devbin
