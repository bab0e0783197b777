// The edge of the C ABI, where exceptions become a status and a message.
#pragma once

#include <devbin/devbin.h>

#include "support/error.h"

namespace devbin {

/// Only within a catch block: records the exception as this thread's last error.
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

/// What an argument points to, where the caller must not pass NULL.
template <typename Kind>
Kind& given(Kind* pointer, const char* name) {
  if (pointer == nullptr) fail(Fault::kUsage, "the argument '", name, "' must not be NULL");
  return *pointer;
}

/// The same for a result, which is cleared, so that a failed call leaves nothing stale in it.
template <typename Kind>
Kind& cleared(Kind* pointer, const char* name) {
  return given(pointer, name) = Kind{};
}

}  // namespace devbin
