// What `devbin run --check` and device tests with CHECK share.
#pragma once

#include <array>

#include "build_tools/compile/toolchains.h"

namespace devbin {

/// The host backend reads this when it loads a module.
inline constexpr const char* kThreadOrderVariable = "DEVBIN_THREAD_ORDER";
inline constexpr std::array kThreadOrders = {"forward", "reverse", "shuffled"};

/// Makes the programs that start from now on load AddressSanitizer first, as it requires.
void preload_sanitizer(const TargetMap& map, const ToolchainOptions& options);

/// Starts this command again with AddressSanitizer, and returns only in that process. The programs
/// that it then starts, such as compilers, run without it.
void restart_with_sanitizer(const TargetMap& map, const ToolchainOptions& options);

}  // namespace devbin
