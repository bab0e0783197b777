// One CUDA context, and a guard that makes it current for a while.
#pragma once

#include "runtime/backend.h"
#include "runtime/cuda/cuda_driver.h"
#include "support/error.h"

namespace devbin::cuda {

/// Nothing if the context was destroyed or reset. Null means the current context; pass it only if
/// there is one, because compute-sanitizer reports every failed call.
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
  unsigned long long id = 0;  ///< Unlike the handle, never given to another context.

  bool alive() const { return handle != nullptr && context_id(*api, handle) == id; }
};

/// Costs two driver calls if the context is already current.
class Current {
 public:
  explicit Current(const ContextRef& context) {
    CUctx_st* current = nullptr;
    context.api->check(context.api->cuCtxGetCurrent(&current), "cuCtxGetCurrent");
    if (current == context.handle && context_id(*context.api, nullptr) == context.id) return;
    if (!context.alive()) fail(Fault::kUsage, "cuda: ", kContextDestroyed);
    context.api->check(context.api->cuCtxPushCurrent_v2(context.handle), "cuCtxPushCurrent");
    pushed_ = context.api;
  }
  ~Current() {
    CUctx_st* popped = nullptr;
    if (pushed_ != nullptr) pushed_->cuCtxPopCurrent_v2(&popped);
  }
  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;

 private:
  const Api* pushed_ = nullptr;
};

/// `limits` has the device's, with all of its shared memory as `dynamic_shared`.
std::unique_ptr<LoadedImage> load_image(const ContextRef& context, const LaunchLimits& limits,
                                        std::string_view image);

}  // namespace devbin::cuda
