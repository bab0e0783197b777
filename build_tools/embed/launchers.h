// Generates NAME_launchers.h: a typed function for each kernel of a pack, in C and in C++.
#pragma once

#include <string>

#include "build_tools/embed/embed.h"

namespace devbin {

/// Notes the kernels that get no launcher, and those whose arguments are checked only by size.
std::string launcher_header(const fs::path& pack, const EmbedOptions& options);

}  // namespace devbin
