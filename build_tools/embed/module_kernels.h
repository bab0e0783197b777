// The kernels of a pack's modules, each merged from all the images that have it.
#pragma once

#include <string>
#include <vector>

#include "runtime/pack/kernel_table.h"
#include "support/files.h"

namespace devbin {

struct MergedKernel {
  /// A parameter's type is empty if no image gives it, or if two images disagree.
  KernelInfo info;
  /// Why one function cannot launch it on every device; usually empty.
  std::string conflict;
};

struct ModuleKernels {
  std::string module;
  std::string variant;
  std::vector<MergedKernel> kernels;  ///< Sorted by name and parameter types.
};

/// Decompresses every image, so the side files must be there. Throws kBadInput and kNoMatch.
std::vector<ModuleKernels> read_module_kernels(const fs::path& pack);

}  // namespace devbin
