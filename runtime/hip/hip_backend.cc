#include "runtime/hip/hip_backend.h"

#include "runtime/hip/hip_module.h"
#include "runtime/rocr_process.h"
#include "support/error.h"

namespace devbin {
namespace {

/// HIP 6.3.42134 answers 60342134.
Version read_hip_version(const HipApi& hip) {
  int number = 0;
  DEVBIN_HIP_CALL(hip, hipRuntimeGetVersion, &number);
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
    DEVBIN_HIP_CALL(hip, hipGetDevicePropertiesR0600, &properties, device);
    return describe_hip_device(device, properties);
  }
  Hip5Properties properties{};
  DEVBIN_HIP_CALL(hip, hipGetDeviceProperties, &properties, device);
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

  std::unique_ptr<LoadedImage> load(std::string_view image) override {
    try {
      return load_hip_module(hip_, device_, image);
    } catch (const ImageRejected& rejection) {
      if (read_hip_version(hip_).major > 5) throw;
      throw ImageRejected(concat(rejection.what(), "; HIP 5 may need --code-object-version 4"));
    }
  }

  void* allocate(size_t size) override {
    const HipDeviceScope scope(hip_, device_);
    void* pointer = nullptr;
    DEVBIN_HIP_CALL(hip_, hipMalloc, &pointer, size);
    return pointer;
  }

  void free(void* pointer) override {
    const HipDeviceScope scope(hip_, device_);
    DEVBIN_HIP_CALL(hip_, hipFree, pointer);
  }

  void upload(void* to, const void* from, size_t size) override {
    const HipDeviceScope scope(hip_, device_);
    DEVBIN_HIP_CALL(hip_, hipMemcpy, to, from, size, kHipHostToDevice);
  }

  void download(void* to, const void* from, size_t size) override {
    const HipDeviceScope scope(hip_, device_);
    DEVBIN_HIP_CALL(hip_, hipMemcpy, to, from, size, kHipDeviceToHost);
  }

  void wait(void* stream) override {
    const HipDeviceScope scope(hip_, device_);
    DEVBIN_HIP_CALL(hip_, hipStreamSynchronize, stream);
  }

  void wait_all() override {
    const HipDeviceScope scope(hip_, device_);
    hip_.check(hip_.hipDeviceSynchronize(), "hipDeviceSynchronize");
  }

 private:
  const HipApi& hip_;
  int device_;
};

class HipBackend final : public Backend {
 public:
  HipBackend() {
    reject_forked_child();
    // Releases differ in which of these calls tells of no GPU, and by which error.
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
    DEVBIN_HIP_CALL(hip_, hipGetDevice, &device);
    return native_device(device);
  }

  std::unique_ptr<Context> open(void* native) override {
    const auto device = reinterpret_cast<intptr_t>(native);
    if (device < 0 || device >= device_count_) {
      fail(Fault::kNoDevice, "HIP has no device ", device, "; its numbers end at ",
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
