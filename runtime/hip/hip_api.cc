#include "runtime/hip/hip_api.h"

#include <algorithm>

#include "runtime/backend.h"
#include "runtime/hsa/rocr_process.h"
#include "support/error.h"

namespace devbin {

HipApi::HipApi() {
  // A framework may have loaded its own copy under the unversioned name.
  const DriverLibrary library(
      {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5", "libamdhip64.so"}, kNoRocmHint);
  DEVBIN_HIP_FUNCTIONS(DEVBIN_RESOLVE_FUNCTION)
  // Either version of the device properties is enough.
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
  constexpr HipError kImageErrors[] = {kHipInvalidImage, kHipNoBinaryForGpu, kHipInvalidKernelFile,
                                       kHipUndefinedSymbol, kHipCodeObjectInitFailed};
  if (std::ranges::count(kImageErrors, error) == 0) return check(error, function);
  throw ImageRejected(concat(function, " failed: ", explain(absorb(error))));
}

}  // namespace devbin
