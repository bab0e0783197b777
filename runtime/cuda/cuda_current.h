// Identifies a CUDA context, and makes it current for a driver call.
#pragma once

#include <optional>

#include "runtime/backend.h"
#include "runtime/cuda/cuda_driver.h"
#include "runtime/driver_library.h"

namespace devbin::cuda {

/// Returns std::nullopt if the context was destroyed or reset. Null means the current context; pass
/// it only if there is one, because compute-sanitizer reports every failed call.
inline std::optional<unsigned long long> context_id(const Api& api, CUctx_st* context) {
  unsigned long long id = 0;
  const int result = api.cuCtxGetId(context, &id);
  if (result == kErrorInvalidContext || result == kErrorContextDestroyed) return std::nullopt;
  api.check(result, "cuCtxGetId");
  return id;
}

struct ContextRef {
  const Api* api = nullptr;
  CUctx_st* handle = nullptr;
  unsigned long long id = 0;  ///< Unlike the handle, never reused for another context.

  bool alive() const { return handle != nullptr && context_id(*api, handle) == id; }
};

/// Makes a context current in a scope. Costs two driver calls if it is already current.
class Current {
 public:
  [[gnu::always_inline]] explicit Current(const ContextRef& context) {
    const Api& api = *context.api;
    CUctx_st* current = nullptr;
    DEVBIN_CALL(api, cuCtxGetCurrent, &current);
    unsigned long long id = 0;
    const bool is_current =
        current == context.handle && api.cuCtxGetId(nullptr, &id) == kSuccess && id == context.id;
    if (!is_current) push(context);
  }
  ~Current() {
    CUctx_st* popped = nullptr;
    if (pushed_ != nullptr) pushed_->cuCtxPopCurrent_v2(&popped);
  }
  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;

 private:
  [[gnu::noinline]] void push(const ContextRef& context) {
    if (!context.alive()) fail(Fault::kUsage, kContextDestroyed);
    context.api->check(context.api->cuCtxPushCurrent_v2(context.handle), "cuCtxPushCurrent");
    pushed_ = context.api;
  }

  const Api* pushed_ = nullptr;
};

}  // namespace devbin::cuda
