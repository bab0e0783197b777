#include "runtime/host/fiber.h"

#include <sys/mman.h>

#include <cstdint>

#include "targets/error.h"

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
constexpr size_t kFiberStackSize = size_t{768} << 10;
constexpr size_t kFiberGuardSize = size_t{64} << 10;

}  // namespace

Fiber::Fiber(std::function<void(Fiber&)> body)
    : body_(std::move(body)),
      stack_(mmap(nullptr, kFiberStackSize, PROT_READ | PROT_WRITE,
                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0)) {
  if (stack_ == MAP_FAILED)
    fail(Fault::kSystem, "host: no memory for a thread's stack; use smaller blocks");
  mprotect(stack_, kFiberGuardSize, PROT_NONE);
  getcontext(&own_);
  own_.uc_stack = {.ss_sp = stack_, .ss_flags = 0, .ss_size = kFiberStackSize};
  // makecontext() passes only ints.
  const auto address = static_cast<uint64_t>(reinterpret_cast<uintptr_t>(this));
  makecontext(&own_, reinterpret_cast<void (*)()>(start), 2, static_cast<unsigned>(address >> 32),
              static_cast<unsigned>(address));
  if (__tsan_create_fiber != nullptr) own_tsan_ = __tsan_create_fiber(0);
}

Fiber::~Fiber() {
  if (own_tsan_ != nullptr) __tsan_destroy_fiber(own_tsan_);
  munmap(stack_, kFiberStackSize);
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
  swap(caller_, own_, own_tsan_, stack_, kFiberStackSize);
}

void Fiber::suspend() { swap(own_, caller_, caller_tsan_, caller_stack_, caller_stack_size_); }

void Fiber::swap(ucontext_t& from, ucontext_t& to, void* to_tsan, const void* to_stack,
                 size_t to_size) {
  const bool under_asan = __sanitizer_start_switch_fiber != nullptr;
  void* fake_stack = nullptr;
  if (under_asan) __sanitizer_start_switch_fiber(&fake_stack, to_stack, to_size);
  if (to_tsan != nullptr) __tsan_switch_to_fiber(to_tsan, 0);
  swapcontext(&from, &to);
  if (under_asan) __sanitizer_finish_switch_fiber(fake_stack, nullptr, nullptr);
}

}  // namespace devbin
