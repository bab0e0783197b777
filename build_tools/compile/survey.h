// What the installed compilers can do, for `devbin doctor`.
#pragma once

#include <string>
#include <vector>

#include "build_tools/compile/toolchains.h"

namespace devbin {

struct ToolchainReport {
  std::string name;                  ///< "LLVM", "CUDA", "ROCm device libraries", "C compiler".
  std::string version;               ///< Empty where it has none.
  std::string path;                  ///< Empty where it is missing.
  std::string origin;                ///< How it was found: "PATH", "CUDA_HOME", "--cuda-root".
  std::vector<std::string> targets;  ///< Those of the map that it can build.
  std::string advice;                ///< What is missing, and how to get it; else empty.
  bool is_unusable = false;          ///< It is installed, and `advice` says why it does not work.
};

/// One report for each toolchain found, and one for each kind of which none is.
std::vector<ToolchainReport> survey_toolchains(const TargetMap& map, Toolchains& toolchains);

}  // namespace devbin
