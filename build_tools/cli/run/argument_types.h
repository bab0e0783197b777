// Compares the arguments of `devbin run` with the types of a kernel's parameters.
#pragma once

#include <span>

#include "build_tools/cli/run/array.h"
#include "runtime/pack/kernel_table.h"

namespace devbin {

/// One note for each argument whose type disagrees with its parameter's. There is none for a type
/// that is unknown, or that no argument can spell, such as a struct.
std::vector<std::string> type_mismatches(const KernelInfo& kernel,
                                         std::span<const Array> arguments);

}  // namespace devbin
