#include "build_tools/cli/run/crash_notice.h"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>

namespace devbin {

void report_crashes_as(const std::string& message) {
  static std::string notice;
  notice = "devbin: error: " + message + "\n";
  std::fflush(stdout);
  struct sigaction action{};
  // The host backend provides an alternate stack, so the handler also runs after a stack overflow.
  action.sa_flags = SA_ONSTACK;
  action.sa_handler = [](int) {
    static std::atomic_flag reported;
    // Several threads may crash at once; the first one ends the process.
    while (reported.test_and_set()) pause();
    [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, notice.data(), notice.size());
    _exit(1);
  };
  for (const int fatal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT}) {
    sigaction(fatal, &action, nullptr);
  }
}

}  // namespace devbin
