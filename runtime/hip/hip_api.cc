#include "runtime/hip/hip_api.h"

#include "runtime/backend.h"
#include "runtime/driver_library.h"
#include "runtime/rocr_process.h"
#include "support/error.h"

namespace devbin {

HipApi::HipApi() {
  // A framework may have loaded its own copy under the name without a number.
  const DriverLibrary library(
      {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5", "libamdhip64.so"},
      "install ROCm, or add its lib directory to LD_LIBRARY_PATH");
#define DEVBIN_HIP_RESOLVE(name, need, ...) \
  name = reinterpret_cast<decltype(name)>(library.need##_symbol(#name));
  DEVBIN_HIP_FUNCTIONS(DEVBIN_HIP_RESOLVE)
#undef DEVBIN_HIP_RESOLVE
  // Either form of the device properties will do.
  if (hipGetDeviceProperties == nullptr) library.required_symbol("hipGetDevicePropertiesR0600");
}

HipError HipApi::absorb(HipError error) const {
  if (error != kHipSuccess) hipGetLastError();
  return error;
}

std::string HipApi::explain(HipError error) const {
  return concat(hipGetErrorName(error), " (", error, ")");
}

void HipApi::check(HipError error, const char* function) const {
  if (absorb(error) != kHipSuccess) fail(Fault::kDriver, function, " failed: ", explain(error));
}

// Which of these an unsuitable image gives depends on the release.
void HipApi::check_load(HipError error, const char* function) const {
  switch (error) {
    case kHipInvalidImage:
    case kHipNoBinaryForGpu:
    case kHipInvalidKernelFile:
    case kHipUndefinedSymbol:
    case kHipCodeObjectInitFailed:
      throw ImageRejected(concat(function, " failed: ", explain(absorb(error))));
    default:
      check(error, function);
  }
}

HipDeviceScope::HipDeviceScope(const HipApi& hip, int device) : hip_(hip), device_(device) {
  reject_forked_child();
  DEVBIN_HIP_CALL(hip, hipGetDevice, &callers_device_);
  if (callers_device_ != device) DEVBIN_HIP_CALL(hip, hipSetDevice, device);
}

HipDeviceScope::~HipDeviceScope() {
  if (callers_device_ != device_) hip_.absorb(hip_.hipSetDevice(callers_device_));
}

}  // namespace devbin
