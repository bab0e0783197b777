#include "runtime/launch_defaults.h"

#include <algorithm>
#include <cstring>

#include "runtime/process_state.h"

namespace devbin {

void* ScratchBuffers::get(devbin_device& device, void* stream, size_t argument, size_t size) {
  const ForkSafeLock lock(mutex_);
  Buffer& buffer = current_[{stream, argument}];
  if (buffer.size < size) {
    const size_t grown = std::max(size, 2 * buffer.size);
    all_.reserve(all_.size() + 1);
    buffer = {all_.emplace_back(live_context(device).allocate(grown)), grown};
  }
  return buffer.address;
}

void ScratchBuffers::free(devbin_device& device) {
  current_.clear();
  for (void* address : std::exchange(all_, {})) {
    try {
      live_context(device).free(address);
    } catch (const Failure&) {
      return;  // The memory went with its context.
    }
  }
}

devbin_launch_config with_defaults(const KernelInfo& kernel, devbin_launch_config config) {
  const LaunchDefaults& defaults = kernel.defaults;
  if (std::ranges::count(config.block, 0U) == 3) std::ranges::copy(defaults.block, config.block);
  if (config.shared_bytes == 0) config.shared_bytes = defaults.shared_bytes;
  if (config.shared_bytes < defaults.shared_bytes) {
    fail(Fault::kUsage, "it needs ", defaults.shared_bytes, " bytes of dynamic shared memory, not ",
         config.shared_bytes, "; pass 0 to get that amount");
  }
  return config;
}

void check_multiples(const KernelInfo& kernel, const void* const* args) {
  for (size_t i = 0; i < kernel.params.size(); ++i) {
    const Param& param = kernel.params[i];
    if (param.multiple_of <= 1) continue;
    // It is a power of two, so the sign and the upper bytes do not matter.
    uint32_t low = 0;
    std::memcpy(&low, args[i], std::min<size_t>(param.size, sizeof low));
    if ((low & (param.multiple_of - 1)) == 0) continue;
    const bool is_pointer = param.type.ends_with('*') || param.kind == "pointer";
    fail(Fault::kUsage, "it was compiled for argument ", i + 1,
         param.name.empty() ? "" : concat(" (", param.name, ')'),
         is_pointer ? " to be aligned to " : " to be a multiple of ", param.multiple_of,
         is_pointer ? " bytes" : "",
         "; pass such a value, or build a variant without that assumption");
  }
}

const void* const* with_trailing_arguments(const KernelInfo& kernel, devbin_device& device,
                                           const devbin_launch_config& config,
                                           ScratchBuffers& scratch, const void* const* args,
                                           CompleteArguments& complete) {
  if (kernel.defaults.trailing.empty()) return args;
  size_t index = kernel.params.size();
  std::copy_n(args, index, complete.addresses.begin());
  for (const TrailingArgument& argument : kernel.defaults.trailing) {
    complete.addresses[index] = &argument.value;
    if (argument.scratch_per_block != 0) {
      size_t size = 0;
      if (__builtin_mul_overflow(volume_of(config.grid), argument.scratch_per_block, &size)) {
        fail(Fault::kUsage, "the grid needs more scratch memory than there is; use a smaller one");
      }
      complete.scratch[index] = scratch.get(device, config.stream, index, size);
      complete.addresses[index] = &complete.scratch[index];
    }
    ++index;
  }
  return complete.addresses.data();
}

}  // namespace devbin
