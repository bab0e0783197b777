#include "runtime/boundary.h"

#include <cstdio>
#include <cstdlib>

#include "runtime/process_state.h"

namespace devbin {
namespace {

devbin_status status_of(Fault fault) {
  constexpr std::pair<Fault, devbin_status> kStatuses[] = {
      {Fault::kNoMatch, DEVBIN_NO_MATCH},        {Fault::kNotFound, DEVBIN_NOT_FOUND},
      {Fault::kUsage, DEVBIN_INVALID_ARGUMENT},  {Fault::kBadInput, DEVBIN_BAD_PACK},
      {Fault::kNoDriver, DEVBIN_NO_DRIVER},      {Fault::kOldDriver, DEVBIN_OLD_DRIVER},
      {Fault::kNoDevice, DEVBIN_NO_DEVICE},      {Fault::kDriver, DEVBIN_DRIVER_ERROR},
      {Fault::kUnsupported, DEVBIN_UNSUPPORTED},
  };
  for (const auto& [known, status] : kStatuses) {
    if (known == fault) return status;
  }
  return DEVBIN_SYSTEM_ERROR;
}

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

devbin_status record_exception() noexcept {
  try {
    throw;
  } catch (const Failure& failure) {
    set_last_error(failure.what());
    return status_of(failure.fault());
  } catch (const std::exception& exception) {
    set_last_error(exception.what());
  } catch (...) {
    set_last_error("a driver or a callback threw an exception of an unknown type");
  }
  return DEVBIN_SYSTEM_ERROR;
}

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

const char* devbin_last_error(void) {
  const char* message = devbin::last_error();
  return message != nullptr ? message : "";
}
