// Runs a host image's kernel over a grid: blocks on all cores, and a block's threads as fibers.
#pragma once

#include <devbin/devbin.h>
#include <devbin/kernel/host_abi.h>

namespace devbin {

using HostEntry = void (*)(const devbin_host_thread* thread, const void* const* args);
using HostLoop = void (*)(const devbin_host_thread* first, size_t stride, const void* const* args);

/// The order in which a block's threads take their turns.
enum class ThreadOrder { kForward, kReverse, kShuffled };

/// A kernel of a loaded image. See <devbin/kernel/host_abi.h>.
struct HostKernelCode {
  HostEntry entry = nullptr;  ///< Used if there is no loop.
  HostLoop loop = nullptr;
  uint32_t lanes = DEVBIN_HOST_LANES;
  ThreadOrder order = ThreadOrder::kForward;
  void* (*checked_image)() = nullptr;
};

void set_host_callbacks(devbin_host_image& image);

/// Returns when every block has ended. Throws kDriver if a thread fails an assertion or a check.
void run_grid(const HostKernelCode& code, const devbin_launch_config& config,
              const void* const* args);

}  // namespace devbin
