#include "runtime/cuda/cuda_backend.h"

#include <map>
#include <mutex>

#include "runtime/cuda/cuda_context.h"
#include "runtime/fork_guard.h"

namespace devbin::cuda {
namespace {

ContextRef identify_context(const Api& api, CUctx_st* handle) {
  if (handle == nullptr) {
    fail(Fault::kUsage, "a CUcontext must not be NULL; the device \"cuda\" is the current one");
  }
  ContextRef context{&api, handle};
  api.check(api.cuCtxGetId(handle, &context.id), "cuCtxGetId");
  return context;
}

uint32_t device_attribute(const Api& api, int device, int which) {
  int value = 0;
  api.check(api.cuDeviceGetAttribute(&value, which, device), "cuDeviceGetAttribute");
  return static_cast<uint32_t>(value);
}

// Needs no context.
DeviceDescription describe_gpu(const Api& api, int device) {
  std::array<char, 256> product{};
  api.check(api.cuDeviceGetName(product.data(), product.size() - 1, device), "cuDeviceGetName");
  int version = 0;
  api.check(api.cuDriverGetVersion(&version), "cuDriverGetVersion");
  const auto release = static_cast<uint32_t>(version);
  const uint32_t major = device_attribute(api, device, kDeviceMajor);
  const uint32_t minor = device_attribute(api, device, kDeviceMinor);
  return {static_cast<size_t>(device),
          product.data(),
          {.name = concat("sm_", major * 10 + minor),
           .driver = {"cuda", {release / 1000, release % 1000 / 10}}}};
}

class CudaContext final : public Context {
 public:
  explicit CudaContext(const ContextRef& context) : api_(*context.api), context_(context) {
    const Current current(context_);
    api_.check(api_.cuCtxGetDevice(&device_), "cuCtxGetDevice");
    for (int d = 0; d < 3; ++d) {
      limits_.block[d] = device_attribute(api_, device_, kDeviceMaxBlockX + d);
      limits_.grid[d] = device_attribute(api_, device_, kDeviceMaxGridX + d);
    }
    limits_.dynamic_shared = device_attribute(api_, device_, kDeviceMaxSharedOptIn);
  }

  size_t ordinal() const { return static_cast<size_t>(device_); }

  DeviceDescription describe() override { return describe_gpu(api_, device_); }

  bool alive() override { return context_.alive(); }

  std::unique_ptr<LoadedImage> load(std::string_view image) override {
    return load_image(context_, limits_, image);
  }

  void* allocate(size_t size) override {
    const Current current(context_);
    unsigned long long address = 0;
    api_.check(api_.cuMemAlloc_v2(&address, size), "cuMemAlloc");
    return reinterpret_cast<void*>(address);
  }

  void free(void* pointer) override {
    const Current current(context_);
    api_.check(api_.cuMemFree_v2(reinterpret_cast<uintptr_t>(pointer)), "cuMemFree");
  }

  void upload(void* to, const void* from, size_t size) override {
    const Current current(context_);
    api_.check(api_.cuMemcpyHtoD_v2(reinterpret_cast<uintptr_t>(to), from, size), "cuMemcpyHtoD");
    wait(nullptr);  // From pageable memory, that call returns once the bytes are only staged.
  }

  void download(void* to, const void* from, size_t size) override {
    const Current current(context_);
    api_.check(api_.cuMemcpyDtoH_v2(to, reinterpret_cast<uintptr_t>(from), size), "cuMemcpyDtoH");
  }

  void wait(void* stream) override {
    const Current current(context_);
    api_.check(api_.cuStreamSynchronize(static_cast<CUstream_st*>(stream)), "cuStreamSynchronize");
  }

  void wait_all() override {
    const Current current(context_);
    api_.check(api_.cuCtxSynchronize(), "cuCtxSynchronize");
  }

 private:
  const Api& api_;
  const ContextRef context_;
  int device_ = 0;
  LaunchLimits limits_;
};

class CudaBackend final : public Backend {
 public:
  size_t device_count() override {
    int count = 0;
    api_.check(api_.cuDeviceGetCount(&count), "cuDeviceGetCount");
    return static_cast<size_t>(count);
  }

  // The primary context, which the CUDA runtime and the frameworks on it use too.
  void* native_device(size_t ordinal) override {
    const ForkSafeLock lock(mutex_);
    ContextRef& primary = primaries_[ordinal];
    if (primary.alive()) return primary.handle;
    CUctx_st* handle = nullptr;
    api_.check(api_.cuDevicePrimaryCtxRetain(&handle, device_at(ordinal)),
               "cuDevicePrimaryCtxRetain");
    primary = identify_context(api_, handle);
    return handle;
  }

  std::optional<void*> current_device() override {
    CUctx_st* handle = nullptr;
    api_.check(api_.cuCtxGetCurrent(&handle), "cuCtxGetCurrent");
    if (handle == nullptr) return std::nullopt;
    if (!context_id(api_, nullptr)) revive_primary(handle);
    return handle;
  }

  std::unique_ptr<Context> open(void* native) override {
    auto context =
        std::make_unique<CudaContext>(identify_context(api_, static_cast<CUctx_st*>(native)));
    const ForkSafeLock lock(mutex_);
    ordinals_[native] = context->ordinal();
    return context;
  }

  DeviceDescription describe(size_t ordinal) override {
    return describe_gpu(api_, device_at(ordinal));
  }

 private:
  int device_at(size_t ordinal) const {
    int device = 0;
    api_.check(api_.cuDeviceGet(&device, static_cast<int>(ordinal)), "cuDeviceGet");
    return device;
  }

  // A reset leaves the dead primary context current, and it comes back under the same handle.
  void revive_primary(void* dead) {
    const ForkGuard guard;
    std::unique_lock lock(mutex_);
    const auto known = ordinals_.find(dead);
    const auto ordinal = known != ordinals_.end() ? std::optional(known->second) : std::nullopt;
    lock.unlock();
    if (!ordinal || native_device(*ordinal) != dead) {
      fail(Fault::kUsage, "cuda: the current context was destroyed or reset; make a live one ",
           "current, or name a device, like cuda:0");
    }
  }

  const Api api_ = open_api();
  std::mutex mutex_;
  std::map<size_t, ContextRef> primaries_;
  std::map<void*, size_t> ordinals_;  ///< Of each context that was opened.
};

}  // namespace
}  // namespace devbin::cuda

std::unique_ptr<devbin::Backend> devbin::open_cuda_backend() {
  return std::make_unique<cuda::CudaBackend>();
}
