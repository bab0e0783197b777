// Consumes the AQL queues of all GPUs, one packet at a time, on one thread.
#pragma once

#include <hsa/amd_hsa_queue.h>

#include "test/simulated_amd/driver/dispatch.h"
#include "test/simulated_amd/driver/events.h"

namespace simulated_amd {

class CommandProcessor {
 public:
  /// It runs until the process ends, so it must never be destroyed.
  CommandProcessor(int device_file, GpuMemory& memory, Events& events);

  /// False for any queue but an AQL one, and when there are no more doorbells.
  bool create_queue(kfd_ioctl_create_queue_args& args);
  void destroy_queue(uint32_t id);

 private:
  struct Queue {
    uint32_t gpu_id = 0;
    hsa_kernel_dispatch_packet_t* ring = nullptr;
    uint64_t slots = 0;
    amd_queue_t* state = nullptr;
    int64_t* doorbell = nullptr;
    int64_t last_rung = -1;
    bool stopped = false;
  };

  void run();
  /// Whether it retired a packet.
  bool step(Queue& queue);
  QueueError execute(const Queue& queue, const hsa_kernel_dispatch_packet_t& packet);
  void add_to_signal(hsa_signal_t signal, int64_t amount);

  GpuMemory& memory_;
  Events& events_;
  std::byte* doorbells_;
  std::mutex mutex_;
  std::map<uint32_t, Queue> queues_;
};

}  // namespace simulated_amd
