// Completes a launch with what the kernel's producer recorded in the pack.
#pragma once

#include <array>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "runtime/device.h"
#include "runtime/pack/kernel_table.h"

namespace devbin {

/// Device memory for a kernel's scratch arguments. Launches on one stream share a buffer.
class ScratchBuffers {
 public:
  void* get(devbin_device& device, void* stream, size_t argument, size_t size);
  /// Never throws.
  void free(devbin_device& device);

 private:
  struct Buffer {
    void* address = nullptr;
    size_t size = 0;
  };

  std::mutex mutex_;
  std::map<std::pair<void*, size_t>, Buffer> current_;  ///< By stream and argument.
  std::vector<void*> all_;  ///< A captured graph may still use a buffer that was outgrown.
};

/// The arguments of one launch: the caller's, and then the trailing ones.
struct CompleteArguments {
  std::array<const void*, kMaxParamsWithTrailing> addresses;
  std::array<void*, kMaxParamsWithTrailing> scratch;
};

/// These throw kUsage, without the kernel's name.
devbin_launch_config with_defaults(const KernelInfo& kernel, devbin_launch_config config);
void check_multiples(const KernelInfo& kernel, const void* const* args);

/// Returns `args` if the kernel has no trailing arguments, and otherwise points into `complete`.
const void* const* with_trailing_arguments(const KernelInfo& kernel, devbin_device& device,
                                           const devbin_launch_config& config,
                                           ScratchBuffers& scratch, const void* const* args,
                                           CompleteArguments& complete);

}  // namespace devbin
