#include "runtime/log.h"

#include <devbin/devbin.h>

#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <string_view>

#include "runtime/fork_guard.h"

namespace devbin {
namespace {

struct LogSink {
  void (*callback)(void*, const char*) = nullptr;
  void* user = nullptr;
};

constinit std::mutex log_mutex;
constinit LogSink log_sink;

void print_log_line(void* /*user*/, const char* message) {
  std::fprintf(stderr, "devbin: %s\n", message);
}

LogSink current_log_sink() {
  const ForkSafeLock lock(log_mutex);
  if (log_sink.callback != nullptr) return log_sink;
  const char* setting = std::getenv("DEVBIN_LOG");
  const bool wanted = setting != nullptr && *setting != 0 && std::string_view(setting) != "0";
  return {wanted ? print_log_line : nullptr};
}

}  // namespace

bool log_is_on() { return current_log_sink().callback != nullptr; }

void write_log(const std::string& message) {
  const LogSink sink = current_log_sink();
  if (sink.callback != nullptr) sink.callback(sink.user, message.c_str());
}

}  // namespace devbin

void devbin_set_log(void (*callback)(void* user, const char* message), void* user) {
  const devbin::ForkSafeLock lock(devbin::log_mutex);
  devbin::log_sink = {callback, user};
}
