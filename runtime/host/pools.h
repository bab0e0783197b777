// The workers and the fibers that all launches of the process share. A forked child starts with
// empty pools, and exit() or dlclose() empties them.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "runtime/host/fiber.h"

namespace devbin {

/// Each stack takes two of the 65,530 mappings that Linux allows a process by default.
inline constexpr size_t kMaxFiberStacks = 8192;

/// How many CPUs the calling thread may run on.
uint32_t allowed_cpus();

/// Calls `work` on this thread, and on up to `helpers` idle workers, which adopt this thread's
/// affinity. Returns when every call has. `work` must not throw.
void share_work(uint32_t helpers, const std::function<void()>& work);

/// Fibers on loan from the pool.
class FiberLease {
 public:
  FiberLease() = default;
  ~FiberLease();
  FiberLease(const FiberLease&) = delete;
  FiberLease& operator=(const FiberLease&) = delete;

  /// The first fiber is outside the budget. For more, this waits until other launches have returned
  /// enough. To rule out deadlock, grow past one only once.
  void grow_to(size_t count);
  /// For fibers that were left in the middle of a task, and so cannot be used again.
  void destroy_fibers() { fibers_.clear(); }

  size_t size() const { return count_; }
  /// A fiber that the pool lacked is created on first use.
  Fiber& operator[](size_t index);

 private:
  size_t count_ = 0;
  std::vector<std::unique_ptr<Fiber>> fibers_;
};

}  // namespace devbin
