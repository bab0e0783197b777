// What a GPU does with one kernel dispatch packet.
#pragma once

#include <hsa/amd_hsa_queue.h>

#include "test/simulated_amd/driver/gpu_memory.h"

namespace simulated_amd {

/// The codes with which a command processor stops a queue, and which ROCr decodes.
enum class QueueError : int64_t {
  kNone = 0,
  kBadDimensions = 2,
  kBadGroupSegment = 4,
  kBadCode = 8,
  kBadPacket = 32,
  kBlockTooLarge = 64,
  kMemoryViolation = 0x20000000,
};

/// Only one thread may call this.
QueueError run_dispatch(GpuMemory& memory, uint32_t gpu_id, const amd_queue_t& queue,
                        const hsa_kernel_dispatch_packet_t& packet);

}  // namespace simulated_amd
