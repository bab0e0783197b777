#include "runtime/process_state.h"

#include <cxxabi.h>
#include <pthread.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <thread>

#include "support/error.h"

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
  // A guarded thread may also need a lock that the forking thread holds, such as Python's GIL.
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(5);
  while (guarded_threads > 0 && std::chrono::steady_clock::now() < deadline) pause_briefly();
}

void after_fork_in_parent() { --forking_threads; }

void after_fork_in_child() {
  forking_threads = 0;
  guarded_threads = guard_depth > 0 ? 1 : 0;
}

// An atexit() handler would also run at dlclose(), and the library's static destructors would then
// leak their GPU resources. So our handler is registered under its own handle (this variable), as
// the Itanium C++ ABI allows, and is removed when the library is unloaded.
constinit std::atomic<bool> exit_has_begun = false;

// Runs before the library's static destructors.
[[gnu::destructor]] void withdraw_exit_handlers() {
  const bool exiting = exit_has_begun;
  abi::__cxa_finalize(&exit_has_begun);
  exit_has_begun = exiting;
}

// Not thread_local: such a string is gone by the time static destructors run, and its destructor
// would pin our library in memory.
constinit pthread_key_t last_error_key{};
constinit std::atomic<bool> has_last_error_key = false;

// A process has 1,024 keys, and may load our library more often. The priority puts this after the
// library's static destructors.
[[gnu::destructor(101)]] void delete_last_error_key() {
  std::free(last_error());
  if (has_last_error_key.exchange(false)) pthread_key_delete(last_error_key);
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

void watch_for_exit() {
  abi::__cxa_atexit([](void*) { exit_has_begun = true; }, nullptr, &exit_has_begun);
}

bool process_is_exiting() { return exit_has_begun; }

char* last_error() {
  return has_last_error_key ? static_cast<char*>(pthread_getspecific(last_error_key)) : nullptr;
}

void set_last_error(const char* message) {
  static constinit std::once_flag once;
  std::call_once(once,
                 [] { has_last_error_key = pthread_key_create(&last_error_key, std::free) == 0; });
  if (!has_last_error_key) return;
  char* previous = last_error();
  pthread_setspecific(last_error_key, strdup(message));
  std::free(previous);
}

const char* trusted_environment_variable(const char* name) { return secure_getenv(name); }

// dladdr() would return the path as it was typed, which may be wrong after a chdir().
std::string directory_of_mapping(const void* address) {
  const std::unique_ptr<FILE, int (*)(FILE*)> maps(std::fopen("/proc/self/maps", "re"),
                                                   std::fclose);
  // kNoMatch would select another image, which a temporary shortage must not do.
  if (!maps && (errno == EMFILE || errno == ENFILE || errno == ENOMEM)) {
    fail(Fault::kSystem, "cannot open /proc/self/maps to find side files: ", std::strerror(errno));
  }
  const auto wanted = reinterpret_cast<uintptr_t>(address);
  std::string line(PATH_MAX + 128, '\0');
  while (maps && std::fgets(line.data(), static_cast<int>(line.size()), maps.get()) != nullptr) {
    char* rest = nullptr;
    const uintptr_t begin = std::strtoull(line.data(), &rest, 16);
    const uintptr_t end = std::strtoull(rest + 1, &rest, 16);
    const std::string_view fields = rest;
    const size_t path = fields.find('/');
    if (begin <= wanted && wanted < end && path != std::string_view::npos) {
      return std::string(fields.substr(path, fields.rfind('/') + 1 - path));
    }
  }
  fail(Fault::kNoMatch, "cannot tell which file holds this pack, so its side files cannot be ",
       "found; mount /proc, or pass a side directory to devbin_pack_open_memory");
}

}  // namespace devbin
