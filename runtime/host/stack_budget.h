// Bounds the number of kernel-thread stacks across all launches of the process.
#pragma once

#include <cstddef>

namespace devbin {

/// Each stack takes two of the 65,530 mappings that Linux allows a process by default.
inline constexpr size_t kMaxFiberStacks = 8192;

class StackReservation {
 public:
  /// Waits until other launches have released enough stacks. To rule out deadlock, a thread must
  /// hold one reservation at most.
  explicit StackReservation(size_t count);
  ~StackReservation();
  StackReservation(const StackReservation&) = delete;
  StackReservation& operator=(const StackReservation&) = delete;

 private:
  size_t count_;
};

}  // namespace devbin
