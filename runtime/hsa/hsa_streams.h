// The queues that one agent's kernels are launched on: the default stream, the streams that we
// created, and the callers' own.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "runtime/hsa/hsa_timeline.h"

namespace devbin {

/// A `stream` is an hsa_queue_t*, or null for the default queue, which the first launch on it
/// creates.
class HsaStreams {
 public:
  HsaStreams(const HsaApi& hsa, const HsaAgent& agent) : hsa_(hsa), agent_(agent) {}

  HsaQueue* create();
  /// Waits for the stream first. Throws kUsage unless create() returned it.
  void destroy(void* stream);

  void launch(const HsaKernelCode& kernel, const devbin_launch_config& config,
              const void* const* args);
  /// Throws kDriver once a queue of ours has stopped.
  void wait(void* stream);
  void wait_all();
  /// Call before releasing anything that the kernels on our queues may use. Never fails.
  void drain_own();

 private:
  /// Any queue but the default one.
  struct NamedQueue {
    std::optional<uint64_t> id;
    std::shared_ptr<HsaTimeline> timeline;  ///< Shared with each thread that launches or waits.
    HsaQueue* created = nullptr;            ///< Set from create() until destroy().
  };

  HsaQueue* create_queue(HsaTimeline& timeline) const;
  HsaQueue& default_queue();
  /// An entry that no queue needs. `mutex_` must be held.
  NamedQueue& unused_entry();
  /// Returns null if we have no launch in flight on the queue.
  std::shared_ptr<HsaTimeline> find_timeline(const HsaQueue& queue);
  std::shared_ptr<HsaTimeline> claim_timeline(HsaQueue& queue);

  const HsaApi& hsa_;
  const HsaAgent& agent_;
  std::mutex mutex_;
  std::atomic<HsaQueue*> default_queue_ = nullptr;
  std::optional<HsaTimeline> default_timeline_;  ///< Set before default_queue_ is.
  std::vector<NamedQueue> named_queues_;
};

}  // namespace devbin
