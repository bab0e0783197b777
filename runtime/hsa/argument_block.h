// A kernel's argument block: the caller's arguments, and the hidden ones that AMD's compiler
// expects the launcher to write (LLVM's AMDGPUUsage, "Code Object V5 Metadata").
#pragma once

#include <cstddef>
#include <vector>

#include "runtime/backend.h"
#include "runtime/hsa/hsa_api.h"

namespace devbin {

/// Every launch specifies three dimensions, with 1 in those that it does not use.
inline constexpr uint32_t kHsaGridDimensions = 3;

class ArgumentBlock {
 public:
  /// Throws kUsage for a kernel that needs what only a language runtime provides. `kernel` must
  /// outlive this.
  explicit ArgumentBlock(const KernelInfo& kernel);

  size_t size() const { return kernel_.args_size; }
  void write(std::byte* block, const void* const* args, const devbin_launch_config& config,
             const HsaQueue& queue) const;

  using HiddenValue = uint64_t (*)(const devbin_launch_config&, const HsaQueue&);

 private:
  struct Hidden {
    const Param* param;
    HiddenValue value;
  };

  const KernelInfo& kernel_;
  std::vector<Hidden> hidden_;
};

}  // namespace devbin
