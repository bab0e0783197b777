#include "runtime/host/stack_budget.h"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <thread>

namespace devbin {
namespace {

// Polled, because a condition variable with waiters is unusable after fork().
constinit std::atomic<size_t> reserved_stacks = 0;

}  // namespace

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
