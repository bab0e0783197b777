#include "runtime/hsa/hsa_api.h"

#include <new>
#include <vector>

#include "runtime/backend.h"
#include "runtime/driver_library.h"
#include "support/error.h"

namespace devbin {

HsaStatus append_hsa_handle(HsaHandle handle, void* handles) {
  try {
    static_cast<std::vector<HsaHandle>*>(handles)->push_back(handle);
    return kHsaSuccess;
  } catch (const std::bad_alloc&) {
    return kHsaOutOfResources;
  }
}

HsaApi::HsaApi() {
  // A framework may have loaded its own copy under the name without a number.
  const DriverLibrary library({"libhsa-runtime64.so.1", "libhsa-runtime64.so"},
                              "install ROCm, or add its lib directory to LD_LIBRARY_PATH");
#define DEVBIN_HSA_RESOLVE(name, need, ...) \
  name = reinterpret_cast<decltype(name)>(library.need##_symbol(#name));
  DEVBIN_HSA_FUNCTIONS(DEVBIN_HSA_RESOLVE)
#undef DEVBIN_HSA_RESOLVE
}

std::string HsaApi::explain(HsaStatus status) const {
  const char* text = nullptr;
  if (hsa_status_string(status, &text) != kHsaSuccess) return concat("HSA status ", status);
  std::string_view sentence = text;
  if (sentence.ends_with('.')) sentence.remove_suffix(1);
  return std::string(sentence);
}

void HsaApi::check(HsaStatus status, const char* function) const {
  if (status != kHsaSuccess) fail(Fault::kDriver, function, " failed: ", explain(status));
}

void HsaApi::check_load(HsaStatus status, const char* function) const {
  switch (status) {
    case kHsaIncompatibleArguments:
    case kHsaInvalidIsa:
    case kHsaInvalidCodeObject:
    case kHsaUndefinedVariable:
    case kHsaInvalidIsaName:
      throw ImageRejected(concat(function, " failed: ", explain(status)));
    default:
      check(status, function);
  }
}

}  // namespace devbin
