// Fibers, which let a kernel's thread wait at a barrier on the host.
#pragma once

#include <csetjmp>
#include <cstddef>
#include <memory>

namespace devbin {

/// Above the 512 KiB of local memory that an NVIDIA thread may have. Only touched pages cost
/// memory.
inline constexpr size_t kFiberStackSize = size_t{708} << 10;

class Fiber {
 public:
  /// Returns the fiber to switch to. It must not throw.
  using Task = Fiber& (*)(void* context, Fiber& self);
  struct OwnStack {};

  /// Stands for the calling thread's stack.
  Fiber();
  /// Has a stack of its own, and runs its task each time that it is entered while idle.
  explicit Fiber(OwnStack);
  ~Fiber();
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;

  /// An idle fiber may move to another thread.
  void assign(Task task, void* context) {
    task_ = task;
    context_ = context;
  }

  /// Call on the running fiber. Returns when another switches back. Makes no system call.
  void switch_to(Fiber& next);

 private:
  static void start(unsigned high, unsigned low);
  void before_switch(Fiber& next);
  void after_switch();

  std::jmp_buf registers_;
  Task task_ = nullptr;
  void* context_ = nullptr;
  char* mapping_ = nullptr;  ///< A guard, and then the stack.
  size_t guard_size_ = 0;
  // Sanitizers must be told of each switch of stacks.
  const void* stack_ = nullptr;
  size_t stack_size_ = 0;
  Fiber* previous_ = nullptr;
  void* asan_stack_ = nullptr;
  void* tsan_fiber_ = nullptr;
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

}  // namespace devbin
