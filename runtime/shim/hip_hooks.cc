// HIP. clang's CGCUDANV.cpp shows the registration calls.
#include "runtime/hip/hip_api.h"
#include "runtime/shim/containers.h"
#include "runtime/shim/hook.h"

namespace devbin::shim {
namespace {

enum HipFunction : uint8_t {
#define DEVBIN_FUNCTION(name) k_##name,
#include "runtime/shim/hip_hooks.inc"
};

constexpr const char* kHipFunctionNames[] = {
#define DEVBIN_FUNCTION(name) #name,
#include "runtime/shim/hip_hooks.inc"
};

constexpr size_t kHipKernelOffset = 24;  // Of `func` in hipKernelNodeParams.

template <typename Properties>
std::string read_target_id(const GpuRuntime& hip, HipFunction function, int device) {
  Properties properties{};
  return hip.call(function, &properties, device) == kHipSuccess ? properties.gcnArchName : "";
}

std::vector<DeviceModel> visible_hip_devices(const GpuRuntime& hip) {
  int count = 0;
  int version = 0;
  if (hip.call(k_hipGetDeviceCount, &count) != kHipSuccess ||
      hip.call(k_hipRuntimeGetVersion, &version) != kHipSuccess) {
    return {};
  }
  const auto release = static_cast<uint32_t>(version);
  std::vector<DeviceModel> devices;
  for (int device = 0; device < count; ++device) {
    const std::string target_id =
        hip.functions[k_hipGetDevicePropertiesR0600] != nullptr
            ? read_target_id<Hip6Properties>(hip, k_hipGetDevicePropertiesR0600, device)
            : read_target_id<Hip5Properties>(hip, k_hipGetDeviceProperties, device);
    if (!target_id.starts_with("gfx")) return {};
    set_driver(devices.emplace_back(parse_device_model(target_id)),
               {"rocm", {release / 10'000'000, release / 100'000 % 100}});
  }
  return devices;
}

constexpr RuntimeVendor kHip = {
    .functions = kHipFunctionNames,
    .symbol_version_prefix = nullptr,
    .wrapper_magic = 0x48495046,
    .force_jit_variable = "HIP_FORCE_SPIRV_CODEOBJECT",
    .visible_devices = visible_hip_devices,
    .make_container = make_offload_bundle,
};

}  // namespace

DEVBIN_HOOK(Unit*, __hipRegisterFatBinary, const void* wrapper) { return add_unit(kHip, wrapper); }
DEVBIN_HOOK(void, __hipUnregisterFatBinary, Unit* unit) { remove_unit(unit); }

// Host code reads a managed variable through a pointer that this call sets, and calls nothing
// first.
DEVBIN_HOOK(void, __hipRegisterManagedVar, Unit* unit, DEVBIN_WORDS_5(Word)) {
  register_at_load(unit);
  add_registration(unit, k___hipRegisterManagedVar, a0, {DEVBIN_WORDS_5()});
}

#define DEVBIN_FUNCTION(name)
#define DEVBIN_REGISTRATION DEVBIN_REGISTRATION_HOOK
#define DEVBIN_USE(name, count, address) DEVBIN_USE_HOOK(kHip, name, count, address)
#include "runtime/shim/hip_hooks.inc"

}  // namespace devbin::shim
