// makecontext() starts a fiber. swapcontext() would make a system call for the signal mask on each
// switch, so switches use _setjmp() and _longjmp(), which touch only registers.
#include "runtime/host/fiber.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <ucontext.h>

#include <atomic>
#include <csignal>
#include <cstdint>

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

// Under _FORTIFY_SOURCE the usual name is a variant that rejects a jump to another stack.
extern "C" [[noreturn]] void devbin_plain_longjmp(std::jmp_buf, int) noexcept __asm__("_longjmp");

namespace devbin {
namespace {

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
    char* mapping = static_cast<char*>(guard);
    if (mprotect(mapping + guard_size, kFiberStackSize, PROT_READ | PROT_WRITE) == 0)
      return mapping;
    munmap(guard, guard_size + kFiberStackSize);
  }
  fail(Fault::kSystem, "host: no memory for a thread's stack; use smaller blocks");
}

// If all stacks began at one offset in a page, they would compete for a few sets of the cache.
size_t next_stack_offset() {
  static constinit std::atomic<size_t> count = 0;
  constexpr size_t kLine = 64;
  return count++ * 5 % 61 * kLine;
}

}  // namespace

Fiber::Fiber() {
  if (__tsan_get_current_fiber != nullptr) tsan_fiber_ = __tsan_get_current_fiber();
}

Fiber::Fiber(OwnStack /*tag*/) : guard_size_(stack_guard_size()) {
  mapping_ = map_stack(guard_size_);
  stack_ = mapping_ + guard_size_;
  stack_size_ = kFiberStackSize - next_stack_offset();
  ucontext_t initial{};
  getcontext(&initial);
  initial.uc_stack = {.ss_sp = mapping_ + guard_size_, .ss_flags = 0, .ss_size = stack_size_};
  // makecontext() passes only ints.
  const auto address = static_cast<uint64_t>(reinterpret_cast<uintptr_t>(this));
  makecontext(&initial, reinterpret_cast<void (*)()>(start), 2,
              static_cast<unsigned>(address >> 32), static_cast<unsigned>(address));
  if (__tsan_create_fiber != nullptr) tsan_fiber_ = __tsan_create_fiber(0);
  Fiber creator;
  context_ = &creator;
  if (_setjmp(creator.registers_) == 0) {
    creator.before_switch(*this);
    setcontext(&initial);
  }
  creator.after_switch();
  context_ = nullptr;
}

Fiber::~Fiber() {
  if (mapping_ == nullptr) return;
  if (tsan_fiber_ != nullptr) __tsan_destroy_fiber(tsan_fiber_);
  munmap(mapping_, guard_size_ + kFiberStackSize);
}

void Fiber::start(unsigned high, unsigned low) {
  Fiber& fiber = *reinterpret_cast<Fiber*>(uint64_t{high} << 32 | low);
  fiber.after_switch();
  fiber.switch_to(*static_cast<Fiber*>(fiber.context_));
  for (;;) fiber.switch_to(fiber.task_(fiber.context_, fiber));
}

[[gnu::always_inline]] inline void Fiber::before_switch(Fiber& next) {
  if (__sanitizer_start_switch_fiber != nullptr) {
    next.previous_ = this;
    __sanitizer_start_switch_fiber(&asan_stack_, next.stack_, next.stack_size_);
  }
  if (__tsan_switch_to_fiber != nullptr) __tsan_switch_to_fiber(next.tsan_fiber_, 0);
}

[[gnu::always_inline]] inline void Fiber::after_switch() {
  if (__sanitizer_finish_switch_fiber == nullptr) return;
  __sanitizer_finish_switch_fiber(asan_stack_, &previous_->stack_, &previous_->stack_size_);
}

void Fiber::switch_to(Fiber& next) {
  if (_setjmp(registers_) == 0) {
    before_switch(next);
    devbin_plain_longjmp(next.registers_, 1);
  }
  after_switch();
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

}  // namespace devbin
