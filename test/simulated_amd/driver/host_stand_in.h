// Runs the `host` image of a kernel in place of its AMD machine code, on the packet's own bytes.
#pragma once

#include <hsa/hsa.h>

#include "test/simulated_amd/driver/loaded_code.h"

namespace simulated_amd {

/// False where no host image has a kernel of that name and those parameters. Only one thread may
/// call this.
bool run_host_stand_in(const LoadedKernel& kernel, const hsa_kernel_dispatch_packet_t& packet);

}  // namespace simulated_amd
