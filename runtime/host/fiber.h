// Fibers and their stacks, which let a kernel's thread wait at a barrier on the host.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>

namespace devbin {

class Fiber {
 public:
  /// `body` starts at the first resume(), and again at the one after each return. It must not
  /// throw.
  explicit Fiber(std::function<void(Fiber&)> body);
  ~Fiber();
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;

  /// Runs the fiber until it suspends itself or its body returns.
  void resume();
  /// Call only from within the fiber.
  void suspend();

 private:
  struct Contexts;

  static void start(unsigned high, unsigned low);

  std::function<void(Fiber&)> body_;
  std::unique_ptr<Contexts> contexts_;
  size_t guard_size_;
  char* stack_;  ///< Its lowest address. The guard is below it.
  // Sanitizers must be told of each switch of stacks.
  void* own_tsan_ = nullptr;
  void* caller_tsan_ = nullptr;
  const void* caller_stack_ = nullptr;
  size_t caller_stack_size_ = 0;
};

/// Gives the calling thread an alternate signal stack, unless it has one. Without it, no handler
/// can run when a fiber overflows its stack.
class SignalStack {
 public:
  SignalStack();
  ~SignalStack();
  SignalStack(const SignalStack&) = delete;
  SignalStack& operator=(const SignalStack&) = delete;

 private:
  std::unique_ptr<char[]> memory_;
};

/// The limit across all launches. Each stack takes two of the 65,530 mappings that Linux allows a
/// process by default.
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
