#include "test/simulated_amd/driver/events.h"

#include <chrono>
#include <span>

namespace simulated_amd {
namespace {

/// The age at which a waiter last saw a signal's event, or 0 if it does not track ages. With ages,
/// all of a signal's waiters can sleep; without, ROCr lets one sleep and the others spin.
/// Headers older than KFD 1.14 lack this member of the union.
uint64_t& last_event_age(kfd_event_data& data) { return reinterpret_cast<uint64_t&>(data); }

}  // namespace

bool Events::create(kfd_ioctl_create_event_args& args) {
  const std::lock_guard lock(mutex_);
  for (uint32_t id = 1; id < KFD_SIGNAL_EVENT_LIMIT; ++id) {
    const Event event{.is_signal = args.event_type == KFD_IOC_EVENT_SIGNAL,
                      .resets_itself = args.auto_reset != 0};
    if (events_.try_emplace(id, event).second) {
      args.event_id = args.event_slot_index = args.event_trigger_data = id;
      args.event_page_offset = 1;  // With zero, ROCr gives the signal no interrupt.
      return true;
    }
  }
  return false;
}

void Events::destroy(uint32_t id) {
  set(id);
  const std::lock_guard lock(mutex_);
  events_.erase(id);
}

void Events::set(uint32_t id) {
  const std::lock_guard lock(mutex_);
  const auto found = events_.find(id);
  if (found == events_.end()) return;
  Event& event = found->second;
  ++event.age;
  event.pending = !event.resets_itself || event.waiters.empty();
  for (bool* woken : event.waiters) *woken = true;
  if (!event.waiters.empty()) woken_.notify_all();
}

void Events::reset(uint32_t id) {
  const std::lock_guard lock(mutex_);
  events_.at(id).pending = false;
}

void Events::wait(kfd_ioctl_wait_events_args& args) {
  const std::span awaited(reinterpret_cast<kfd_event_data*>(args.events_ptr), args.num_events);
  std::unique_lock lock(mutex_);
  const auto for_each_event = [&](auto action) {
    for (kfd_event_data& data : awaited) {
      if (const auto found = events_.find(data.event_id); found != events_.end()) {
        action(found->second, last_event_age(data));
      }
    }
  };

  bool woken = false;
  for_each_event([&](Event& event, uint64_t last_age) {
    woken = woken || event.pending || (event.is_signal && last_age != 0 && last_age != event.age);
    event.pending = event.pending && !event.resets_itself;
    event.waiters.insert(&woken);
  });
  woken_.wait_for(lock, std::chrono::milliseconds(args.timeout), [&] { return woken; });
  for_each_event([&](Event& event, uint64_t& last_age) {
    event.waiters.erase(&woken);
    if (woken && event.is_signal && last_age != 0) last_age = event.age;
  });
  args.wait_result = woken ? KFD_IOC_WAIT_RESULT_COMPLETE : KFD_IOC_WAIT_RESULT_TIMEOUT;
}

}  // namespace simulated_amd
