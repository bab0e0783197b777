#include "runtime/hip/hip_module.h"

#include <algorithm>

#include "support/error.h"

namespace devbin {
namespace {

/// `device` must be current.
LaunchLimits read_hip_limits(const HipApi& hip, int device, void* function) {
  const auto of_device = [&](int attribute) {
    int value = 0;
    DEVBIN_HIP_CALL(hip, hipDeviceGetAttribute, &value, attribute, device);
    return static_cast<uint32_t>(value);
  };
  const auto of_kernel = [&](int attribute) {
    int value = 0;
    DEVBIN_HIP_CALL(hip, hipFuncGetAttribute, &value, attribute, function);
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
    reject_foreign_stream(config.stream);
    DEVBIN_HIP_CALL(hip_, hipModuleLaunchKernel, function_, config.grid[0], config.grid[1],
                    config.grid[2], config.block[0], config.block[1], config.block[2],
                    config.shared_bytes, config.stream, const_cast<void**>(args), nullptr);
  }

 private:
  /// HIP does not check this, and crashes.
  void reject_foreign_stream(void* stream) const {
    if (reinterpret_cast<uintptr_t>(stream) <= kHipLastSpecialStream) return;
    const int owner = hip_.hipGetStreamDeviceId(stream);
    if (owner < 0) fail(Fault::kUsage, "the stream was destroyed, or is not a hipStream_t");
    if (owner != device_) {
      fail(Fault::kUsage, "the stream belongs to hip:", owner, " and the kernel to hip:", device_,
           "; load the module on the stream's device");
    }
  }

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

  /// HIP aborts if another device is current, so a module stays where we cannot switch to its own.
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
    DEVBIN_HIP_CALL(hip_, hipModuleGetFunction, &function, module_, info.name.c_str());
    return std::make_unique<HipKernel>(hip_, device_, function);
  }

  std::optional<GlobalVariable> global(const std::string& name) override {
    // HIP takes a kernel's descriptor for a variable, and then aborts.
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

}  // namespace

std::unique_ptr<LoadedImage> load_hip_module(const HipApi& hip, int device,
                                             std::string_view image) {
  return std::make_unique<HipModule>(hip, device, image);
}

}  // namespace devbin
