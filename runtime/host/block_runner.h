// Runs a host image's kernel over a grid: blocks on all cores, and a block's threads as fibers.
#pragma once

#include <devbin/devbin.h>
#include <devbin/kernel/host_abi.h>

namespace devbin {

using HostEntry = void (*)(const devbin_host_thread* thread, const void* const* args);

/// Returns when every block has ended.
void run_grid(HostEntry entry, const devbin_launch_config& config, const void* const* args);

}  // namespace devbin
