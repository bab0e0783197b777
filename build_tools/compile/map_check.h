// Compares the target map with the installed compilers, for `devbin targets --check`.
#pragma once

#include <string>
#include <vector>

#include "build_tools/compile/toolchains.h"

namespace devbin {

struct MapCheck {
  std::vector<std::string> compared;  ///< The tools asked, as "clang 22.1.8". Never empty.
  std::string missing_rows;           ///< TOML for what they know and the map lacks.
};

/// Throws kNoToolchain where there is neither clang nor ptxas.
MapCheck check_map(const TargetMap& map, Toolchains& toolchains);

}  // namespace devbin
