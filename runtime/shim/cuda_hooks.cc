// The CUDA runtime. nvcc's crt/host_runtime.h and crt/link.stub show the registration calls.
#include "runtime/shim/containers.h"
#include "runtime/shim/hook.h"
#include "support/text.h"

namespace devbin::shim {
namespace {

enum CudaFunction : uint8_t {
#define DEVBIN_FUNCTION(name) k_##name,
#include "runtime/shim/cuda_hooks.inc"
};

constexpr const char* kCudaFunctionNames[] = {
#define DEVBIN_FUNCTION(name) #name,
#include "runtime/shim/cuda_hooks.inc"
};

// These calls are allowed during a stream capture, and leave the last error alone if they succeed.
// If the driver cannot start, the hooked call fails with the same error.
std::vector<DeviceModel> visible_cuda_devices(const GpuRuntime& cuda) {
  constexpr int kComputeCapabilityMajor = 75;
  constexpr int kComputeCapabilityMinor = 76;
  int count = 0;
  int version = 0;
  if (cuda.call(k_cudaGetDeviceCount, &count) != 0 ||
      cuda.call(k_cudaDriverGetVersion, &version) != 0) {
    return {};
  }
  const auto release = static_cast<uint32_t>(version);
  std::vector<DeviceModel> devices;
  for (int device = 0; device < count; ++device) {
    int major = 0;
    int minor = 0;
    if (cuda.call(k_cudaDeviceGetAttribute, &major, kComputeCapabilityMajor, device) != 0 ||
        cuda.call(k_cudaDeviceGetAttribute, &minor, kComputeCapabilityMinor, device) != 0) {
      return {};
    }
    devices.push_back({.name = concat("sm_", major * 10 + minor),
                       .driver = {"cuda", {release / 1000, release % 1000 / 10}}});
  }
  return devices;
}

constexpr RuntimeVendor kCuda = {
    .functions = kCudaFunctionNames,
    .symbol_version_prefix = "libcudart.so.",
    .wrapper_magic = 0x466243b1,
    .force_jit_variable = "CUDA_FORCE_PTX_JIT",
    .visible_devices = visible_cuda_devices,
    .make_container = make_fatbin,
};

/// CUDA 13 gave cudaGraphAddNode one more parameter, before the node's.
bool is_cuda_12(Word caller) {
  const GpuRuntime* cuda = prepare_call(kCuda, 0, caller);
  int version = 0;
  return cuda != nullptr && cuda->call(k_cudaRuntimeGetVersion, &version) == 0 && version < 13000;
}

}  // namespace

DEVBIN_HOOK(Unit*, __cudaRegisterFatBinary, const void* wrapper) {
  return add_unit(kCuda, wrapper);
}
DEVBIN_HOOK(void, __cudaRegisterFatBinaryEnd, Unit* unit) { end_registrations(unit); }
DEVBIN_HOOK(void, __cudaUnregisterFatBinary, Unit* unit) { remove_unit(unit); }
// Host code calls this before it uses a managed variable.
DEVBIN_HOOK(Word, __cudaInitModule, Unit* unit) {
  return call_with_handle(unit, k___cudaInitModule);
}

#define DEVBIN_FUNCTION(name)
#define DEVBIN_REGISTRATION DEVBIN_REGISTRATION_HOOK
#define DEVBIN_USE(name, count, address) DEVBIN_USE_HOOK(kCuda, name, count, address)
#include "runtime/shim/cuda_hooks.inc"

}  // namespace devbin::shim
