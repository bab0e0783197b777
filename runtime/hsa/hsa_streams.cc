#include "runtime/hsa/hsa_streams.h"

#include <algorithm>

#include "runtime/hsa/rocr_process.h"
#include "support/error.h"

namespace devbin {
namespace {

constexpr uint32_t kDefaultQueuePackets = 1024;

}  // namespace

void HsaStreams::launch(const HsaKernelCode& kernel, const devbin_launch_config& config,
                        const void* const* args) {
  reject_forked_child();
  if (config.stream == nullptr) {
    HsaQueue& queue = default_queue();
    default_timeline_->launch(queue, kernel, config, args);
    return;
  }
  HsaQueue& queue = *static_cast<HsaQueue*>(config.stream);
  const auto claim = claim_timeline(queue);
  claim->launch(queue, kernel, config, args);
}

void HsaStreams::wait(void* stream) {
  reject_forked_child();
  if (stream != nullptr) {
    if (const auto claim = find_timeline(*static_cast<HsaQueue*>(stream))) claim->drain();
  } else if (default_queue_ != nullptr) {
    default_timeline_->drain();
    default_timeline_->fail_if_stopped();
  }
}

void HsaStreams::wait_all() {
  wait(nullptr);
  std::unique_lock lock(mutex_);
  const std::vector<CallersQueue> queues = callers_queues_;
  lock.unlock();
  for (const CallersQueue& queue : queues) queue.timeline->drain();
}

void HsaStreams::drain_default() {
  if (default_queue_ != nullptr) default_timeline_->drain();
}

HsaQueue& HsaStreams::default_queue() {
  if (HsaQueue* queue = default_queue_) return *queue;
  const std::lock_guard lock(mutex_);
  if (default_queue_ == nullptr) {
    if (!default_timeline_) default_timeline_.emplace(hsa_, agent_);
    const auto on_error = [](HsaStatus cause, HsaQueue*, void* timeline) {
      static_cast<HsaTimeline*>(timeline)->stop(cause);
    };
    constexpr uint32_t kNoSegmentHint = UINT32_MAX;
    HsaQueue* queue = nullptr;
    DEVBIN_CALL(hsa_, hsa_queue_create, agent_.handle, kDefaultQueuePackets, kHsaQueueMultiProducer,
                on_error, &*default_timeline_, kNoSegmentHint, kNoSegmentHint, &queue);
    default_queue_ = queue;
  }
  return *default_queue_;
}

std::shared_ptr<HsaTimeline> HsaStreams::find_timeline(const HsaQueue& queue) {
  const std::lock_guard lock(mutex_);
  const auto known = std::ranges::find(callers_queues_, queue.id, &CallersQueue::id);
  return known == callers_queues_.end() ? nullptr : known->timeline;
}

std::shared_ptr<HsaTimeline> HsaStreams::claim_timeline(HsaQueue& queue) {
  const std::lock_guard lock(mutex_);
  const auto known = std::ranges::find(callers_queues_, queue.id, &CallersQueue::id);
  if (known != callers_queues_.end()) return known->timeline;

  if (hsa_.hsa_amd_queue_get_info != nullptr &&
      DEVBIN_HSA_INFO(HsaHandle, hsa_, hsa_amd_queue_get_info, &queue, kHsaQueueAgent) !=
          agent_.handle) {
    fail(Fault::kUsage, "the queue and the kernel belong to different agents; load the module on ",
         "the queue's agent");
  }
  // Nothing tells us when a queue is destroyed, so a new queue takes over any idle timeline.
  for (CallersQueue& other : callers_queues_) {
    if (other.timeline.use_count() == 1 && other.timeline->idle()) {
      other.id = queue.id;
      return other.timeline;
    }
  }
  callers_queues_.push_back({queue.id, std::make_shared<HsaTimeline>(hsa_, agent_)});
  return callers_queues_.back().timeline;
}

}  // namespace devbin
