// Stand-ins for the kernels with which AMD's runtimes themselves copy and fill memory.
#pragma once

#include <hsa/hsa.h>

#include "test/simulated_amd/driver/loaded_code.h"

namespace simulated_amd {

/// ROCr's own are bare machine code in system memory, with no name.
void run_rocr_kernel(const hsa_kernel_dispatch_packet_t& packet);

/// False for a kernel that is not HIP's own.
bool run_hip_kernel(const KernelMetadata& kernel, const hsa_kernel_dispatch_packet_t& packet);

}  // namespace simulated_amd
