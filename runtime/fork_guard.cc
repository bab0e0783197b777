#include "runtime/fork_guard.h"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <thread>

namespace devbin {
namespace {

constinit std::atomic<int> guarded_threads = 0;
constinit std::atomic<int> forking_threads = 0;
constinit thread_local int guard_depth = 0;

void pause_briefly() { std::this_thread::sleep_for(std::chrono::microseconds(50)); }

void before_fork() {
  ++forking_threads;
  // A driver or log callback that forks inside a guard holds a lock that the others may wait for.
  if (guard_depth > 0) return;
  // A guarded thread may also need a lock of the forking thread's own, such as Python's GIL.
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(5);
  while (guarded_threads > 0 && std::chrono::steady_clock::now() < deadline) pause_briefly();
}

void after_fork_in_parent() { --forking_threads; }

void after_fork_in_child() {
  forking_threads = 0;
  guarded_threads = guard_depth > 0 ? 1 : 0;
}

}  // namespace

ForkGuard::ForkGuard() {
  if (guard_depth++ > 0) return;
  static constinit pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once,
               [] { pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child); });
  for (++guarded_threads; forking_threads > 0; ++guarded_threads) {
    --guarded_threads;
    while (forking_threads > 0) pause_briefly();
  }
}

ForkGuard::~ForkGuard() {
  if (--guard_depth == 0) --guarded_threads;
}

}  // namespace devbin
