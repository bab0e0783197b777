// NVIDIA GPUs, through the driver API. A device's native handle is a CUcontext.
#include <algorithm>
#include <map>
#include <mutex>

#include "runtime/backend.h"
#include "runtime/cuda/cuda_kernel.h"
#include "runtime/driver_library.h"
#include "runtime/process_state.h"

namespace devbin::cuda {
namespace {

// cuModuleLoadData, unlike cuLibraryLoadData, rejects an unsuitable image immediately. Falling back
// to the next candidate depends on that.
class CudaImage final : public LoadedImage {
 public:
  CudaImage(const ContextRef& context, const GpuTraits& traits, std::string_view image)
      : api_(*context.api), context_(context), traits_(traits) {
    std::array<char, 8192> log{};
    int options[] = {kJitErrorLog, kJitErrorLogSize};
    void* values[] = {log.data(), reinterpret_cast<void*>(log.size() - 1)};
    const Current current(context_);
    const int result = api_.cuModuleLoadDataEx(&module_, image.data(), 2, options, values);
    if (result == kSuccess) return;
    std::string lines;
    for (const std::string_view line : split(log.data(), "\n")) lines += concat("\n    ", line);
    if (std::ranges::count(kImageErrors, result) == 0)
      api_.reject(result, "cuModuleLoadData", lines);
    throw ImageRejected(api_.describe_error(result, "cuModuleLoadData") + lines);
  }

  // If the context was destroyed, its modules are already gone.
  ~CudaImage() override {
    try {
      const Current current(context_);
      api_.cuModuleUnload(module_);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    }
  }

  void* native() const override { return module_; }
  bool borrows_bytes() const override { return false; }
  bool loads_lazily() const override { return true; }

  std::unique_ptr<LoadedKernel> kernel(const KernelInfo& info) override {
    return load_cuda_kernel(context_, traits_, module_, info.name);
  }

  std::optional<GlobalVariable> global(const std::string& name) override {
    const Current current(context_);
    unsigned long long address = 0;
    size_t size = 0;
    const int result = api_.cuModuleGetGlobal_v2(&address, &size, module_, name.c_str());
    if (result == kErrorNotFound) return std::nullopt;
    api_.check(result, "cuModuleGetGlobal");
    return GlobalVariable{reinterpret_cast<void*>(address), size};
  }

 private:
  const Api& api_;
  const ContextRef context_;
  const GpuTraits& traits_;
  CUmod_st* module_ = nullptr;
};

class CudaEvent final : public StreamMarker {
 public:
  explicit CudaEvent(const ContextRef& context) : api_(*context.api), context_(context) {
    const Current current(context_);
    DEVBIN_CALL(api_, cuEventCreate, &event_, 0);
  }

  // If the context was destroyed, its events are already gone.
  ~CudaEvent() override {
    try {
      const Current current(context_);
      api_.cuEventDestroy_v2(event_);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    }
  }

  void record(void* stream) override {
    const Current current(context_);
    DEVBIN_CALL(api_, cuEventRecord, event_, static_cast<CUstream_st*>(stream));
  }

  void wait() override {
    const Current current(context_);
    DEVBIN_CALL(api_, cuEventSynchronize, event_);
  }

  void block(void* stream) override {
    const Current current(context_);
    DEVBIN_CALL(api_, cuStreamWaitEvent, static_cast<CUstream_st*>(stream), event_, 0);
  }

  double seconds_since(const StreamMarker& start) override {
    const Current current(context_);
    float milliseconds = 0;
    DEVBIN_CALL(api_, cuEventElapsedTime, &milliseconds,
                static_cast<const CudaEvent&>(start).event_, event_);
    return milliseconds / 1e3;
  }

 private:
  const Api& api_;
  const ContextRef context_;
  CUevent_st* event_ = nullptr;
};

ContextRef identify_context(const Api& api, CUctx_st* handle) {
  if (handle == nullptr) {
    fail(Fault::kUsage, "a CUcontext must not be NULL; the device \"cuda\" is the current one");
  }
  ContextRef context{&api, handle};
  DEVBIN_CALL(api, cuCtxGetId, handle, &context.id);
  return context;
}

uint32_t device_attribute(const Api& api, int device, int which) {
  int value = 0;
  DEVBIN_CALL(api, cuDeviceGetAttribute, &value, which, device);
  return static_cast<uint32_t>(value);
}

// Needs no context.
DeviceDescription describe_gpu(const Api& api, int device) {
  std::array<char, 256> product{};
  DEVBIN_CALL(api, cuDeviceGetName, product.data(), product.size() - 1, device);
  int version = 0;
  DEVBIN_CALL(api, cuDriverGetVersion, &version);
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
    DEVBIN_CALL(api_, cuCtxGetDevice, &device_);
    for (int d = 0; d < 3; ++d) {
      traits_.limits.block[d] = attribute(kDeviceMaxBlockX + d);
      traits_.limits.grid[d] = attribute(kDeviceMaxGridX + d);
    }
    traits_.limits.dynamic_shared = attribute(kDeviceMaxSharedOptIn);
    traits_.multiprocessors = attribute(kDeviceMultiprocessors);
    traits_.has_clusters = attribute(kDeviceClusterLaunch) != 0;
    traits_.has_cooperative_launch = attribute(kDeviceCooperativeLaunch) != 0;
  }

  size_t ordinal() const { return static_cast<size_t>(device_); }
  DeviceDescription describe() override { return describe_gpu(api_, device_); }
  bool alive() override { return context_.alive(); }

  devbin_device_limits limits() override {
    return {traits_.multiprocessors, attribute(kDeviceWarpSize), traits_.limits.dynamic_shared,
            attribute(kDeviceSharedPerMultiprocessor)};
  }

  // The driver's stack of contexts remembers the previous one.
  void* enter() override {
    api_.check(api_.cuCtxPushCurrent_v2(context_.handle), "cuCtxPushCurrent");
    return nullptr;
  }

  void leave(void* /*previous*/) override {
    CUctx_st* current = nullptr;
    DEVBIN_CALL(api_, cuCtxGetCurrent, &current);
    if (current != context_.handle) {
      fail(Fault::kUsage, "it is not this thread's current device; leave devices on the thread ",
           "that entered them, in reverse order");
    }
    api_.check(api_.cuCtxPopCurrent_v2(&current), "cuCtxPopCurrent");
  }

  std::unique_ptr<LoadedImage> load(std::string_view image) override {
    return std::make_unique<CudaImage>(context_, traits_, image);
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
    DEVBIN_CALL(api_, cuStreamSynchronize, static_cast<CUstream_st*>(stream));
  }

  void wait_all() override {
    const Current current(context_);
    DEVBIN_CALL(api_, cuCtxSynchronize);
  }

  void* create_stream() override {
    const Current current(context_);
    CUstream_st* stream = nullptr;
    DEVBIN_CALL(api_, cuStreamCreate, &stream, kStreamNonBlocking);
    return stream;
  }

  void destroy_stream(void* stream) override {
    const Current current(context_);
    api_.check(api_.cuStreamDestroy_v2(static_cast<CUstream_st*>(stream)), "cuStreamDestroy");
  }

  void copy(void* stream, void* to, const void* from, size_t size) override {
    const Current current(context_);
    DEVBIN_CALL(api_, cuMemcpyAsync, reinterpret_cast<uintptr_t>(to),
                reinterpret_cast<uintptr_t>(from), size, static_cast<CUstream_st*>(stream));
  }

  std::unique_ptr<StreamMarker> create_marker() override {
    return std::make_unique<CudaEvent>(context_);
  }

 private:
  uint32_t attribute(int which) const { return device_attribute(api_, device_, which); }

  const Api& api_;
  const ContextRef context_;
  int device_ = 0;
  GpuTraits traits_;
};

class CudaBackend final : public Backend {
 public:
  size_t device_count() override {
    int count = 0;
    DEVBIN_CALL(api_, cuDeviceGetCount, &count);
    return static_cast<size_t>(count);
  }

  // The primary context, which the CUDA runtime and the frameworks on it use too.
  void* native_device(size_t ordinal) override {
    const ForkSafeLock lock(mutex_);
    ContextRef& primary = primaries_[ordinal];
    if (primary.alive()) return primary.handle;
    CUctx_st* handle = nullptr;
    DEVBIN_CALL(api_, cuDevicePrimaryCtxRetain, &handle, device_at(ordinal));
    primary = identify_context(api_, handle);
    return handle;
  }

  std::optional<void*> current_device() override {
    CUctx_st* handle = nullptr;
    DEVBIN_CALL(api_, cuCtxGetCurrent, &handle);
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
    DEVBIN_CALL(api_, cuDeviceGet, &device, static_cast<int>(ordinal));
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
  std::map<void*, size_t> ordinals_;  ///< The device of each opened context.
};

}  // namespace
}  // namespace devbin::cuda

namespace devbin {

std::unique_ptr<Backend> open_cuda_backend() { return std::make_unique<cuda::CudaBackend>(); }

}  // namespace devbin
