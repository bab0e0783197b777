// How the runtime reports to its caller: statuses and messages at the C ABI, and the opt-in log.
#pragma once

#include <devbin/devbin.h>

#include "support/error.h"

namespace devbin {

/// The runtime prints nowhere else.
void write_log(const std::string& message);
bool log_is_on();

/// Call only in a catch block. Records the exception as this thread's last error.
devbin_status record_exception() noexcept;

template <typename Action>
devbin_status guarded(Action&& action) noexcept {
  try {
    action();
    return DEVBIN_OK;
  } catch (...) {
    return record_exception();
  }
}

/// Dereferences an argument of the C API. Throws kUsage if it is NULL.
template <typename Kind>
Kind& non_null(Kind* pointer, const char* name) {
  if (pointer == nullptr) fail(Fault::kUsage, "the argument '", name, "' must not be NULL");
  return *pointer;
}

/// Like non_null(), but also clears the output, so that a failed call leaves no stale value.
template <typename Kind>
Kind& cleared(Kind* pointer, const char* name) {
  return non_null(pointer, name) = Kind{};
}

}  // namespace devbin
