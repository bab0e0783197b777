// KFD's events, on which ROCr's threads sleep until a GPU raises an interrupt.
#pragma once

#include <linux/kfd_ioctl.h>

#include <condition_variable>
#include <cstdint>
#include <map>
#include <mutex>
#include <set>

namespace simulated_amd {

class Events {
 public:
  /// False when there are no more.
  bool create(kfd_ioctl_create_event_args& args);
  void destroy(uint32_t id);
  void set(uint32_t id);
  void reset(uint32_t id);
  /// For any one of the events: ROCr never waits for all.
  void wait(kfd_ioctl_wait_events_args& args);

 private:
  struct Event {
    bool is_signal = false;
    bool resets_itself = false;
    bool pending = false;
    uint64_t age = 1;         ///< One more than the number of times that it has been set.
    std::set<bool*> waiters;  ///< Each one's flag that it has been woken.
  };

  std::mutex mutex_;
  std::condition_variable woken_;
  std::map<uint32_t, Event> events_;
};

}  // namespace simulated_amd
