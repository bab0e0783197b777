// A handler from atexit() would also run at dlclose(), and the library's static destructors would
// then leak what they hold on the GPU. So ours is registered under a handle of its own, as the
// Itanium C++ ABI allows, and withdrawn when the library goes.
#include "runtime/process_exit.h"

#include <cxxabi.h>

#include <atomic>

namespace devbin {
namespace {

constinit std::atomic<bool> exit_has_begun = false;

// Runs before the library's static destructors.
[[gnu::destructor]] void withdraw_exit_handlers() {
  const bool exiting = exit_has_begun;
  abi::__cxa_finalize(&exit_has_begun);
  exit_has_begun = exiting;
}

}  // namespace

void watch_for_exit() {
  abi::__cxa_atexit([](void*) { exit_has_begun = true; }, nullptr, &exit_has_begun);
}

bool process_is_exiting() { return exit_has_begun; }

}  // namespace devbin
