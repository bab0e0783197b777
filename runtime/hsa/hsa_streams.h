// The queues that one agent's kernels are launched on: ours, which is the default stream, and the
// callers' own.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "runtime/hsa/hsa_timeline.h"

namespace devbin {

/// A `stream` is an hsa_queue_t*, or null for our queue, which the first launch on it creates.
class HsaStreams {
 public:
  HsaStreams(const HsaApi& hsa, const HsaAgent& agent) : hsa_(hsa), agent_(agent) {}

  void launch(const HsaKernelCode& kernel, const devbin_launch_config& config,
              const void* const* args);
  /// Throws kDriver once our queue has stopped.
  void wait(void* stream);
  void wait_all();
  /// Call before releasing anything that our queue's kernels may use. Never fails.
  void drain_default();

 private:
  struct CallersQueue {
    uint64_t id = 0;
    std::shared_ptr<HsaTimeline> timeline;  ///< Shared with each thread that launches or waits.
  };

  HsaQueue& default_queue();
  /// Returns null if we have no launch in flight on the queue.
  std::shared_ptr<HsaTimeline> find_timeline(const HsaQueue& queue);
  std::shared_ptr<HsaTimeline> claim_timeline(HsaQueue& queue);

  const HsaApi& hsa_;
  const HsaAgent& agent_;
  std::mutex mutex_;
  std::atomic<HsaQueue*> default_queue_ = nullptr;
  std::optional<HsaTimeline> default_timeline_;  ///< Set before default_queue_ is.
  std::vector<CallersQueue> callers_queues_;
};

}  // namespace devbin
