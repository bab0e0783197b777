// The runtime's view of the process that it runs in: fork, exit, thread-local errors, and files.
#pragma once

#include <mutex>
#include <string>

namespace devbin {

/// Delays fork() on other threads while it exists. Guards may nest. fork() copies only the calling
/// thread, so a lock that another thread holds would stay locked in the child forever.
class ForkGuard {
 public:
  ForkGuard();
  ~ForkGuard();
  ForkGuard(const ForkGuard&) = delete;
  ForkGuard& operator=(const ForkGuard&) = delete;
};

class ForkSafeLock {
 public:
  explicit ForkSafeLock(std::mutex& mutex) : lock_(mutex) {}

 private:
  ForkGuard guard_;
  std::lock_guard<std::mutex> lock_;
};

/// Call it after a driver has started, so that our exit handler runs before the driver's own.
void watch_for_exit();

/// True once exit handlers run. A driver may be gone by then, so we free none of its objects.
bool process_is_exiting();

/// This thread's last error message, or null if there is none.
char* last_error();
void set_last_error(const char* message);

/// Like getenv(), but returns null in a privileged process, such as a setuid program.
const char* trusted_environment_variable(const char* name);

/// The directory of the file that is mapped at `address`. Throws kNoMatch if that is unknown.
std::string directory_of_mapping(const void* address);

}  // namespace devbin
