// The compilers on this machine. Each is looked for when first needed, and only once.
#pragma once

#include <memory>

#include "build_tools/toolchain/options.h"
#include "targets/target_map.h"

namespace devbin {

class Toolchains {
 public:
  /// Runs nothing and needs no compiler. `map` must outlive it.
  Toolchains(const TargetMap& map, ToolchainOptions options);
  ~Toolchains();
};

}  // namespace devbin
