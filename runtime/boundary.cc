#include "runtime/boundary.h"

#include <pthread.h>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <mutex>

namespace devbin {
namespace {

// Not thread_local: such a string is gone by the time static destructors run, and its destructor
// would pin our library in memory.
constinit pthread_key_t last_error_key{};
constinit std::atomic<bool> has_last_error_key = false;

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

// A process has 1,024 keys, and may load our library more often. The priority puts this after the
// library's static destructors.
[[gnu::destructor(101)]] void delete_last_error_key() {
  std::free(last_error());
  if (has_last_error_key.exchange(false)) pthread_key_delete(last_error_key);
}

devbin_status status_of(Fault fault) {
  switch (fault) {
    case Fault::kNoMatch:
      return DEVBIN_NO_MATCH;
    case Fault::kNotFound:
      return DEVBIN_NOT_FOUND;
    case Fault::kUsage:
      return DEVBIN_INVALID_ARGUMENT;
    case Fault::kBadInput:
      return DEVBIN_BAD_PACK;
    case Fault::kNoDriver:
      return DEVBIN_NO_DRIVER;
    case Fault::kOldDriver:
      return DEVBIN_OLD_DRIVER;
    case Fault::kNoDevice:
      return DEVBIN_NO_DEVICE;
    case Fault::kDriver:
      return DEVBIN_DRIVER_ERROR;
    default:
      return DEVBIN_SYSTEM_ERROR;
  }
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
    set_last_error("a driver or a callback threw an exception of an unknown kind");
  }
  return DEVBIN_SYSTEM_ERROR;
}

}  // namespace devbin

const char* devbin_last_error(void) {
  const char* message = devbin::last_error();
  return message != nullptr ? message : "";
}
