#include "runtime/host/fiber.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <ucontext.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <thread>

#include "support/error.h"

// Null unless the program runs under that sanitizer, whether or not we were built with it.
// NOLINTBEGIN(bugprone-reserved-identifier)
#pragma GCC visibility push(default)
extern "C" {
[[gnu::weak]] void* __tsan_get_current_fiber();
[[gnu::weak]] void* __tsan_create_fiber(unsigned flags);
[[gnu::weak]] void __tsan_destroy_fiber(void* fiber);
[[gnu::weak]] void __tsan_switch_to_fiber(void* fiber, unsigned flags);
[[gnu::weak]] void __sanitizer_start_switch_fiber(void** fake_stack, const void* stack,
                                                  size_t size);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void* fake_stack, const void** stack,
                                                   size_t* size);
}
#pragma GCC visibility pop
// NOLINTEND(bugprone-reserved-identifier)

namespace devbin {
namespace {

// Above the 512 KiB of local memory that an NVIDIA thread may have. Only touched pages cost memory.
constexpr size_t kFiberStackSize = size_t{704} << 10;

// An image built without stack probes can skip a small guard and write into the next stack. A guard
// costs only address space, so it is large unless that is limited.
size_t stack_guard_size() {
  rlimit limit{};
  getrlimit(RLIMIT_AS, &limit);
  return limit.rlim_cur == RLIM_INFINITY ? size_t{16} << 20 : size_t{64} << 10;
}

char* map_stack(size_t guard_size) {
  void* guard = mmap(nullptr, guard_size + kFiberStackSize, PROT_NONE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (guard != MAP_FAILED) {
    char* stack = static_cast<char*>(guard) + guard_size;
    if (mprotect(stack, kFiberStackSize, PROT_READ | PROT_WRITE) == 0) return stack;
    munmap(guard, guard_size + kFiberStackSize);
  }
  fail(Fault::kSystem, "host: no memory for a thread's stack; use smaller blocks");
}

void switch_stacks(ucontext_t& from, ucontext_t& to, void* to_tsan, const void* to_stack,
                   size_t to_size) {
  const bool under_asan = __sanitizer_start_switch_fiber != nullptr;
  void* fake_stack = nullptr;
  if (under_asan) __sanitizer_start_switch_fiber(&fake_stack, to_stack, to_size);
  if (to_tsan != nullptr) __tsan_switch_to_fiber(to_tsan, 0);
  swapcontext(&from, &to);
  if (under_asan) __sanitizer_finish_switch_fiber(fake_stack, nullptr, nullptr);
}

// Polled, because a condition variable with waiters is unusable after fork().
constinit std::atomic<size_t> reserved_stacks = 0;

}  // namespace

struct Fiber::Contexts {
  ucontext_t own{};
  ucontext_t caller{};
};

Fiber::Fiber(std::function<void(Fiber&)> body)
    : body_(std::move(body)),
      contexts_(std::make_unique<Contexts>()),
      guard_size_(stack_guard_size()),
      stack_(map_stack(guard_size_)) {
  getcontext(&contexts_->own);
  contexts_->own.uc_stack = {.ss_sp = stack_, .ss_flags = 0, .ss_size = kFiberStackSize};
  // makecontext() passes only ints.
  const auto address = static_cast<uint64_t>(reinterpret_cast<uintptr_t>(this));
  makecontext(&contexts_->own, reinterpret_cast<void (*)()>(start), 2,
              static_cast<unsigned>(address >> 32), static_cast<unsigned>(address));
  if (__tsan_create_fiber != nullptr) own_tsan_ = __tsan_create_fiber(0);
}

Fiber::~Fiber() {
  if (own_tsan_ != nullptr) __tsan_destroy_fiber(own_tsan_);
  munmap(stack_ - guard_size_, guard_size_ + kFiberStackSize);
}

void Fiber::start(unsigned high, unsigned low) {
  Fiber& fiber = *reinterpret_cast<Fiber*>(uint64_t{high} << 32 | low);
  if (__sanitizer_finish_switch_fiber != nullptr) {
    __sanitizer_finish_switch_fiber(nullptr, &fiber.caller_stack_, &fiber.caller_stack_size_);
  }
  for (;;) {
    fiber.body_(fiber);
    fiber.suspend();
  }
}

void Fiber::resume() {
  if (own_tsan_ != nullptr) caller_tsan_ = __tsan_get_current_fiber();
  switch_stacks(contexts_->caller, contexts_->own, own_tsan_, stack_, kFiberStackSize);
}

void Fiber::suspend() {
  switch_stacks(contexts_->own, contexts_->caller, caller_tsan_, caller_stack_, caller_stack_size_);
}

SignalStack::SignalStack() {
  stack_t stack{};
  if (sigaltstack(nullptr, &stack) != 0 || (stack.ss_flags & SS_DISABLE) == 0) return;
  constexpr size_t kSize = size_t{64} << 10;
  memory_ = std::make_unique_for_overwrite<char[]>(kSize);
  stack = {.ss_sp = memory_.get(), .ss_flags = 0, .ss_size = kSize};
  sigaltstack(&stack, nullptr);
}

SignalStack::~SignalStack() {
  const stack_t none = {.ss_sp = nullptr, .ss_flags = SS_DISABLE, .ss_size = 0};
  if (memory_) sigaltstack(&none, nullptr);
}

StackReservation::StackReservation(size_t count) : count_(count) {
  static constinit pthread_once_t once = PTHREAD_ONCE_INIT;
  // The threads that hold reservations do not exist in a forked child.
  pthread_once(&once, [] { pthread_atfork(nullptr, nullptr, [] { reserved_stacks = 0; }); });
  for (;;) {
    size_t reserved = reserved_stacks;
    if (reserved + count > kMaxFiberStacks) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    } else if (reserved_stacks.compare_exchange_weak(reserved, reserved + count)) {
      return;
    }
  }
}

StackReservation::~StackReservation() { reserved_stacks -= count_; }

}  // namespace devbin
