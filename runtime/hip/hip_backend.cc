// AMD GPUs through HIP 5, 6 or 7.
#include <algorithm>

#include "runtime/backend.h"
#include "runtime/hip/hip_api.h"
#include "runtime/hsa/rocr_process.h"
#include "support/error.h"

namespace devbin {
namespace {

/// Makes a device current on this thread, and restores the caller's afterwards.
class HipDeviceScope {
 public:
  HipDeviceScope(const HipApi& hip, int device) : hip_(hip), device_(device) {
    reject_forked_child();
    DEVBIN_CALL(hip, hipGetDevice, &callers_device_);
    if (callers_device_ != device) DEVBIN_CALL(hip, hipSetDevice, device);
  }
  ~HipDeviceScope() {
    if (callers_device_ != device_) hip_.absorb(hip_.hipSetDevice(callers_device_));
  }
  HipDeviceScope(const HipDeviceScope&) = delete;
  HipDeviceScope& operator=(const HipDeviceScope&) = delete;

 private:
  const HipApi& hip_;
  int device_;
  int callers_device_ = 0;
};

uint32_t hip_device_attribute(const HipApi& hip, int device, int attribute) {
  int value = 0;
  DEVBIN_CALL(hip, hipDeviceGetAttribute, &value, attribute, device);
  return static_cast<uint32_t>(value);
}

/// HIP does not check this, and crashes.
void reject_foreign_stream(const HipApi& hip, int device, void* stream) {
  if (reinterpret_cast<uintptr_t>(stream) <= kHipLastSpecialStream) return;
  const int owner = hip.hipGetStreamDeviceId(stream);
  if (owner < 0) fail(Fault::kUsage, "the stream was destroyed, or is not a hipStream_t");
  if (owner != device) {
    fail(Fault::kUsage, "the stream belongs to hip:", owner, "; use a stream of this device");
  }
}

/// `device` must be current.
LaunchLimits read_hip_limits(const HipApi& hip, int device, void* function) {
  const auto of_device = [&](int which) { return hip_device_attribute(hip, device, which); };
  const auto of_kernel = [&](int attribute) {
    int value = 0;
    DEVBIN_CALL(hip, hipFuncGetAttribute, &value, attribute, function);
    return static_cast<uint32_t>(value);
  };
  const uint32_t shared = of_device(kHipMaxShared);
  return {
      .grid = {of_device(kHipMaxGridX), of_device(kHipMaxGridY), of_device(kHipMaxGridZ)},
      .block = {of_device(kHipMaxBlockX), of_device(kHipMaxBlockY), of_device(kHipMaxBlockZ)},
      .block_threads = of_kernel(kHipKernelMaxThreads),
      .dimension_threads = UINT32_MAX,  // A packet counts its grid in work-items.
      .dynamic_shared = shared - std::min(shared, of_kernel(kHipKernelStaticShared)),
  };
}

class HipKernel final : public LoadedKernel {
 public:
  HipKernel(const HipApi& hip, int device, void* function)
      : hip_(hip),
        device_(device),
        function_(function),
        limits_(read_hip_limits(hip, device, function)) {}

  void* native() const override { return function_; }
  LaunchLimits limits() const override { return limits_; }

  void launch(const devbin_launch_config& config, const void* const* args) override {
    const HipDeviceScope scope(hip_, device_);
    reject_foreign_stream(hip_, device_, config.stream);
    DEVBIN_CALL(hip_, hipModuleLaunchKernel, function_, config.grid[0], config.grid[1],
                config.grid[2], config.block[0], config.block[1], config.block[2],
                config.shared_bytes, config.stream, const_cast<void**>(args), nullptr);
  }

  void launch_with(const LaunchAttributes& attributes, const devbin_launch_config& config,
                   const void* const* args) override {
    reject_attributes({.cluster = attributes.cluster, .dependent = attributes.dependent},
                      "the hip backend");
    if (hip_.hipModuleLaunchCooperativeKernel == nullptr)
      reject_attributes(attributes, "this release of HIP");
    const HipDeviceScope scope(hip_, device_);
    if (hip_device_attribute(hip_, device_, kHipCooperativeLaunch) == 0)
      reject_attributes(attributes, "the device");
    reject_foreign_stream(hip_, device_, config.stream);
    const auto& [grid, block, shared_bytes, stream] = config;
    const HipError error = hip_.absorb(hip_.hipModuleLaunchCooperativeKernel(
        function_, grid[0], grid[1], grid[2], block[0], block[1], block[2], shared_bytes, stream,
        const_cast<void**>(args)));
    if (error == kHipCooperativeTooLarge) {
      const uint64_t units = hip_device_attribute(hip_, device_, kHipComputeUnits);
      reject_cooperative_grid(
          config, units * occupancy(static_cast<uint32_t>(volume_of(block)), shared_bytes));
    }
    hip_.check(error, "hipModuleLaunchCooperativeKernel");
  }

  uint32_t occupancy(uint32_t block_threads, uint32_t shared_bytes) const override {
    const HipDeviceScope scope(hip_, device_);
    int blocks = 0;
    DEVBIN_CALL(hip_, hipModuleOccupancyMaxActiveBlocksPerMultiprocessor, &blocks, function_,
                static_cast<int>(block_threads), shared_bytes);
    return static_cast<uint32_t>(blocks);
  }

 private:
  const HipApi& hip_;
  int device_;
  void* function_;
  LaunchLimits limits_;
};

class HipModule final : public LoadedImage {
 public:
  HipModule(const HipApi& hip, int device, std::string_view image) : hip_(hip), device_(device) {
    const HipDeviceScope scope(hip, device);
    hip.check_load(hip.hipModuleLoadData(&module_, image.data()), "hipModuleLoadData");
  }

  /// HIP aborts if another device is current, so the module is leaked if we cannot switch devices.
  ~HipModule() override {
    try {
      const HipDeviceScope scope(hip_, device_);
      hip_.absorb(hip_.hipModuleUnload(module_));
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    }
  }

  void* native() const override { return module_; }
  bool borrows_bytes() const override { return true; }

  std::unique_ptr<LoadedKernel> kernel(const KernelInfo& info) override {
    const HipDeviceScope scope(hip_, device_);
    void* function = nullptr;
    const HipError error =
        hip_.absorb(hip_.hipModuleGetFunction(&function, module_, info.name.c_str()));
    if (error == kHipNotFound) {
      fail(Fault::kUnsupported, "HIP does not find the kernel '", info.name,
           "', as the image does ",
           "not export its code; use the hsa backend, or build it without HSA_ONLY (--hsa-only)");
    }
    hip_.check(error, "hipModuleGetFunction");
    return std::make_unique<HipKernel>(hip_, device_, function);
  }

  std::optional<GlobalVariable> global(const std::string& name) override {
    // HIP mistakes a kernel's descriptor for a variable, and then aborts.
    if (name.ends_with(".kd")) return std::nullopt;
    const HipDeviceScope scope(hip_, device_);
    GlobalVariable variable;
    const HipError error = hip_.absorb(
        hip_.hipModuleGetGlobal(&variable.address, &variable.size, module_, name.c_str()));
    if (error == kHipNotFound) return std::nullopt;
    hip_.check(error, "hipModuleGetGlobal");
    return variable;
  }

 private:
  const HipApi& hip_;
  int device_;
  void* module_ = nullptr;
};

class HipEvent final : public StreamMarker {
 public:
  HipEvent(const HipApi& hip, int device) : hip_(hip), device_(device) {
    const HipDeviceScope scope(hip, device);
    DEVBIN_CALL(hip, hipEventCreate, &event_);
  }

  ~HipEvent() override {
    if (!forked_after_rocr_start()) hip_.absorb(hip_.hipEventDestroy(event_));
  }

  void record(void* stream) override {
    const HipDeviceScope scope(hip_, device_);
    reject_foreign_stream(hip_, device_, stream);
    DEVBIN_CALL(hip_, hipEventRecord, event_, stream);
  }

  void wait() override {
    const HipDeviceScope scope(hip_, device_);
    DEVBIN_CALL(hip_, hipEventSynchronize, event_);
  }

  void block(void* stream) override {
    const HipDeviceScope scope(hip_, device_);
    reject_foreign_stream(hip_, device_, stream);
    DEVBIN_CALL(hip_, hipStreamWaitEvent, stream, event_, 0);
  }

  double seconds_since(const StreamMarker& start) override {
    const HipDeviceScope scope(hip_, device_);
    float milliseconds = 0;
    DEVBIN_CALL(hip_, hipEventElapsedTime, &milliseconds,
                static_cast<const HipEvent&>(start).event_, event_);
    return milliseconds / 1e3;
  }

 private:
  const HipApi& hip_;
  int device_;
  void* event_ = nullptr;
};

/// HIP 6.3.42134 reports 60342134.
Version read_hip_version(const HipApi& hip) {
  int number = 0;
  DEVBIN_CALL(hip, hipRuntimeGetVersion, &number);
  return {static_cast<uint32_t>(number / 10'000'000),
          static_cast<uint32_t>(number / 100'000 % 100)};
}

template <typename Properties>
DeviceDescription describe_hip_device(int device, const Properties& properties) {
  if (!std::string_view(properties.gcnArchName).starts_with("gfx")) {
    fail(Fault::kDriver, "this HIP library does not name an AMD processor for device ", device,
         "; use the hsa backend");
  }
  return {static_cast<size_t>(device), properties.name, parse_device_model(properties.gcnArchName)};
}

/// In HIP 6 the plain name still has the layout of HIP 5.
DeviceDescription read_hip_properties(const HipApi& hip, int device) {
  if (hip.hipGetDevicePropertiesR0600 != nullptr) {
    Hip6Properties properties{};
    DEVBIN_CALL(hip, hipGetDevicePropertiesR0600, &properties, device);
    return describe_hip_device(device, properties);
  }
  Hip5Properties properties{};
  DEVBIN_CALL(hip, hipGetDeviceProperties, &properties, device);
  return describe_hip_device(device, properties);
}

class HipContext final : public Context {
 public:
  HipContext(const HipApi& hip, int device) : hip_(hip), device_(device) {}

  DeviceDescription describe() override {
    reject_forked_child();
    DeviceDescription description = read_hip_properties(hip_, device_);
    set_driver(description.model, {"rocm", read_hip_version(hip_)});
    description.model.note = gfx_override_note();
    return description;
  }

  devbin_device_limits limits() override {
    const auto attribute = [&](int which) { return hip_device_attribute(hip_, device_, which); };
    return {attribute(kHipComputeUnits), attribute(kHipWaveSize), attribute(kHipMaxShared),
            attribute(kHipSharedPerUnit)};
  }

  void* enter() override {
    reject_forked_child();
    int previous = 0;
    DEVBIN_CALL(hip_, hipGetDevice, &previous);
    DEVBIN_CALL(hip_, hipSetDevice, device_);
    return reinterpret_cast<void*>(intptr_t{previous});
  }

  void leave(void* previous) override {
    reject_forked_child();
    DEVBIN_CALL(hip_, hipSetDevice, static_cast<int>(reinterpret_cast<intptr_t>(previous)));
  }

  std::unique_ptr<LoadedImage> load(std::string_view image) override {
    try {
      return std::make_unique<HipModule>(hip_, device_, image);
    } catch (const ImageRejected& rejection) {
      if (read_hip_version(hip_).major > 5) throw;
      throw ImageRejected(concat(rejection.what(), "; HIP 5 may need --code-object-version 4"));
    }
  }

  void* allocate(size_t size) override {
    const HipDeviceScope scope(hip_, device_);
    void* pointer = nullptr;
    DEVBIN_CALL(hip_, hipMalloc, &pointer, size);
    return pointer;
  }

  void free(void* pointer) override {
    const HipDeviceScope scope(hip_, device_);
    DEVBIN_CALL(hip_, hipFree, pointer);
  }

  void upload(void* to, const void* from, size_t size) override {
    const HipDeviceScope scope(hip_, device_);
    DEVBIN_CALL(hip_, hipMemcpy, to, from, size, kHipHostToDevice);
  }

  void download(void* to, const void* from, size_t size) override {
    const HipDeviceScope scope(hip_, device_);
    DEVBIN_CALL(hip_, hipMemcpy, to, from, size, kHipDeviceToHost);
  }

  void wait(void* stream) override {
    const HipDeviceScope scope(hip_, device_);
    DEVBIN_CALL(hip_, hipStreamSynchronize, stream);
  }

  void wait_all() override {
    const HipDeviceScope scope(hip_, device_);
    DEVBIN_CALL(hip_, hipDeviceSynchronize);
  }

  void* create_stream() override {
    const HipDeviceScope scope(hip_, device_);
    void* stream = nullptr;
    DEVBIN_CALL(hip_, hipStreamCreateWithFlags, &stream, kHipNonBlocking);
    return stream;
  }

  void destroy_stream(void* stream) override {
    const HipDeviceScope scope(hip_, device_);
    reject_foreign_stream(hip_, device_, stream);
    DEVBIN_CALL(hip_, hipStreamDestroy, stream);
  }

  void copy(void* stream, void* to, const void* from, size_t size) override {
    const HipDeviceScope scope(hip_, device_);
    reject_foreign_stream(hip_, device_, stream);
    DEVBIN_CALL(hip_, hipMemcpyAsync, to, from, size, kHipAnyDirection, stream);
  }

  std::unique_ptr<StreamMarker> create_marker() override {
    return std::make_unique<HipEvent>(hip_, device_);
  }

 private:
  const HipApi& hip_;
  int device_;
};

class HipBackend final : public Backend {
 public:
  HipBackend() {
    reject_forked_child();
    // Releases differ in which of these calls reports a missing GPU, and with which error.
    const auto check = [&](HipError error, const char* call) {
      if (error == kHipNoDevice || error == kHipInvalidDevice) {
        fail(Fault::kNoDevice, "HIP finds no GPU (", call, ": ", hip_.hipGetErrorName(error), "); ",
             kNoAmdGpuHint);
      }
      hip_.check(error, call);
    };
    check(hip_.hipInit(0), "hipInit");
    check(hip_.hipGetDeviceCount(&device_count_), "hipGetDeviceCount");
    if (device_count_ == 0) fail(Fault::kNoDevice, "HIP finds no GPU; ", kNoAmdGpuHint);
    remember_rocr_start();
  }

  size_t device_count() override { return device_count_; }
  void* native_device(size_t ordinal) override { return reinterpret_cast<void*>(ordinal); }

  std::optional<void*> current_device() override {
    int device = 0;
    DEVBIN_CALL(hip_, hipGetDevice, &device);
    return native_device(device);
  }

  std::unique_ptr<Context> open(void* native) override {
    const auto device = reinterpret_cast<intptr_t>(native);
    if (device < 0 || device >= device_count_) {
      fail(Fault::kNoDevice, "HIP has no device ", device, "; the last device is ",
           device_count_ - 1);
    }
    return std::make_unique<HipContext>(hip_, static_cast<int>(device));
  }

 private:
  HipApi hip_;
  int device_count_ = 0;
};

}  // namespace

std::unique_ptr<Backend> open_hip_backend() { return std::make_unique<HipBackend>(); }

}  // namespace devbin
