#include "runtime/boundary.h"

#include <pthread.h>

#include <cstdlib>
#include <cstring>

namespace devbin {
namespace {

// Not thread_local: such a string is gone by the time static destructors run, and its destructor
// would pin our library in memory.
pthread_key_t last_error_key() {
  static const pthread_key_t key = [] {
    pthread_key_t created{};
    pthread_key_create(&created, std::free);
    return created;
  }();
  return key;
}

void set_last_error(const char* message) {
  void* previous = pthread_getspecific(last_error_key());
  pthread_setspecific(last_error_key(), strdup(message));
  std::free(previous);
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
  const void* message = pthread_getspecific(devbin::last_error_key());
  return message != nullptr ? static_cast<const char*>(message) : "";
}
