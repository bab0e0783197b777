#include "runtime/hsa/hsa_streams.h"

#include <algorithm>

#include "runtime/hsa/rocr_process.h"
#include "support/error.h"

namespace devbin {
namespace {

constexpr uint32_t kQueuePackets = 1024;

}  // namespace

HsaQueue* HsaStreams::create() {
  reject_forked_child();
  const std::lock_guard lock(mutex_);
  NamedQueue& entry = unused_entry();
  entry.created = create_queue(*entry.timeline);
  entry.id = entry.created->id;
  return entry.created;
}

void HsaStreams::destroy(void* stream) {
  reject_forked_child();
  auto* const queue = static_cast<HsaQueue*>(stream);
  std::unique_lock lock(mutex_);
  const auto entry = std::ranges::find(named_queues_, queue, &NamedQueue::created);
  if (entry == named_queues_.end()) {
    fail(Fault::kUsage, "the stream was destroyed, or is not from devbin_stream_create");
  }
  entry->created = nullptr;
  const std::shared_ptr<HsaTimeline> timeline = entry->timeline;  // Keeps it from other queues.
  lock.unlock();
  timeline->drain();  // Destroying a queue drops the packets that are still on it.
  DEVBIN_CALL(hsa_, hsa_queue_destroy, queue);
}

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
    if (const auto claim = find_timeline(*static_cast<HsaQueue*>(stream))) {
      claim->drain();
      claim->fail_if_stopped();
    }
  } else if (default_queue_ != nullptr) {
    default_timeline_->drain();
    default_timeline_->fail_if_stopped();
  }
}

void HsaStreams::wait_all() {
  wait(nullptr);
  std::unique_lock lock(mutex_);
  const std::vector<NamedQueue> queues = named_queues_;
  lock.unlock();
  for (const NamedQueue& queue : queues) queue.timeline->drain();
  for (const NamedQueue& queue : queues) {
    if (queue.created != nullptr) queue.timeline->fail_if_stopped();
  }
}

// Entries are never removed, so an index stays valid while the lock is released.
void HsaStreams::drain_own() {
  if (default_queue_ != nullptr) default_timeline_->drain();
  for (size_t index = 0;; ++index) {
    std::unique_lock lock(mutex_);
    if (index == named_queues_.size()) return;
    const NamedQueue queue = named_queues_[index];
    lock.unlock();
    if (queue.created != nullptr) queue.timeline->drain();
  }
}

HsaQueue* HsaStreams::create_queue(HsaTimeline& timeline) const {
  const auto on_error = [](HsaStatus cause, HsaQueue*, void* failed) {
    static_cast<HsaTimeline*>(failed)->stop(cause);
  };
  constexpr uint32_t kNoSegmentHint = UINT32_MAX;
  HsaQueue* queue = nullptr;
  DEVBIN_CALL(hsa_, hsa_queue_create, agent_.handle, kQueuePackets, kHsaQueueMultiProducer,
              on_error, &timeline, kNoSegmentHint, kNoSegmentHint, &queue);
  return queue;
}

HsaQueue& HsaStreams::default_queue() {
  if (HsaQueue* queue = default_queue_) return *queue;
  const std::lock_guard lock(mutex_);
  if (default_queue_ == nullptr) {
    if (!default_timeline_) default_timeline_.emplace(hsa_, agent_);
    default_queue_ = create_queue(*default_timeline_);
  }
  return *default_queue_;
}

// Nothing tells us when a caller destroys its queue, so a new queue takes over any idle timeline.
HsaStreams::NamedQueue& HsaStreams::unused_entry() {
  for (NamedQueue& entry : named_queues_) {
    if (entry.created == nullptr && entry.timeline.use_count() == 1 && entry.timeline->idle() &&
        !entry.timeline->stopped()) {
      return entry;
    }
  }
  named_queues_.push_back({.timeline = std::make_shared<HsaTimeline>(hsa_, agent_)});
  return named_queues_.back();
}

std::shared_ptr<HsaTimeline> HsaStreams::find_timeline(const HsaQueue& queue) {
  const std::lock_guard lock(mutex_);
  const auto known = std::ranges::find(named_queues_, queue.id, &NamedQueue::id);
  return known == named_queues_.end() ? nullptr : known->timeline;
}

std::shared_ptr<HsaTimeline> HsaStreams::claim_timeline(HsaQueue& queue) {
  const std::lock_guard lock(mutex_);
  const auto known = std::ranges::find(named_queues_, queue.id, &NamedQueue::id);
  if (known != named_queues_.end()) return known->timeline;

  if (hsa_.hsa_amd_queue_get_info != nullptr &&
      DEVBIN_HSA_INFO(HsaHandle, hsa_, hsa_amd_queue_get_info, &queue, kHsaQueueAgent) !=
          agent_.handle) {
    fail(Fault::kUsage, "the queue and the kernel belong to different agents; load the module on ",
         "the queue's agent");
  }
  NamedQueue& entry = unused_entry();
  entry.id = queue.id;
  return entry.timeline;
}

}  // namespace devbin
