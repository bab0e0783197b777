// fork() copies only the calling thread, so a lock that another thread holds stays locked in the
// child for ever. These guards make fork() wait until no other thread holds one of our locks.
#pragma once

#include <mutex>

namespace devbin {

/// Delays fork() on other threads while it exists. Guards may nest.
class ForkGuard {
 public:
  ForkGuard();
  ~ForkGuard();
  ForkGuard(const ForkGuard&) = delete;
  ForkGuard& operator=(const ForkGuard&) = delete;
};

class ForkSafeLock {
 public:
  explicit ForkSafeLock(std::mutex& mutex) : lock_(mutex) {}

 private:
  ForkGuard guard_;
  std::lock_guard<std::mutex> lock_;
};

}  // namespace devbin
