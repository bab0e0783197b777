// Our launches on one queue, in order.
//
// Each packet has the barrier bit, so they complete in order, and each decrements the same signal.
// That signal therefore tells how many are done, and which argument blocks are free again.
#pragma once

#include <atomic>
#include <list>
#include <mutex>

#include "runtime/hsa/argument_block.h"
#include "runtime/hsa/hsa_agent.h"

namespace devbin {

/// What a dispatch packet needs to know of a kernel.
struct HsaKernelCode {
  uint64_t object = 0;
  uint32_t static_shared_bytes = 0;
  uint32_t private_bytes = 0;
  ArgumentBlock arguments;
};

/// It lives as long as the process, as its signal and its argument blocks do.
class HsaTimeline {
 public:
  HsaTimeline(const HsaApi& hsa, const HsaAgent& agent);

  /// Waits only while the queue is full.
  void launch(HsaQueue& queue, const HsaKernelCode& kernel, const devbin_launch_config& config,
              const void* const* args);
  /// Returns once the launches so far are done, or the queue has stopped.
  void drain() const;
  bool idle() const { return completed() >= launched_; }

  /// For ROCr's error handler: the queue will run no more packets.
  void stop(HsaStatus cause);
  bool stopped() const { return stop_cause_ != kHsaSuccess; }
  void fail_if_stopped() const;

 private:
  struct KernargBuffer {
    void* address = nullptr;
    size_t capacity = 0;
    int64_t last_user = 0;  ///< The number of a launch, from 1.
  };

  int64_t completed() const;
  KernargBuffer& take_buffer(size_t size);
  uint64_t reserve_packet(const HsaQueue& queue) const;

  const HsaApi& hsa_;
  HsaHandle kernarg_region_;
  HsaHandle countdown_ = 0;
  std::atomic<int64_t> launched_ = 0;
  std::atomic<HsaStatus> stop_cause_ = kHsaSuccess;
  std::mutex launch_mutex_;
  std::list<KernargBuffer> buffers_;  ///< Least recently used first.
};

}  // namespace devbin
