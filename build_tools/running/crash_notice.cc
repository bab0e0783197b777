#include "build_tools/running/crash_notice.h"

#include <unistd.h>

#include <csignal>
#include <cstdio>

namespace devbin {

void report_crashes_as(const std::string& message) {
  static std::string notice;
  notice = "devbin: error: " + message + "\n";
  std::fflush(stdout);
  for (const int fatal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT}) {
    std::signal(fatal, [](int) {
      [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, notice.data(), notice.size());
      _exit(1);
    });
  }
}

}  // namespace devbin
