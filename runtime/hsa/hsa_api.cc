#include "runtime/hsa/hsa_api.h"

#include <algorithm>
#include <new>
#include <vector>

#include "runtime/backend.h"
#include "runtime/hsa/rocr_process.h"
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
  // A framework may have loaded its own copy under the unversioned name.
  const DriverLibrary library({"libhsa-runtime64.so.1", "libhsa-runtime64.so"}, kNoRocmHint);
  DEVBIN_HSA_FUNCTIONS(DEVBIN_RESOLVE_FUNCTION)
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
  constexpr HsaStatus kImageErrors[] = {kHsaIncompatibleArguments, kHsaInvalidIsa,
                                        kHsaInvalidCodeObject, kHsaUndefinedVariable,
                                        kHsaInvalidIsaName};
  if (std::ranges::count(kImageErrors, status) == 0) return check(status, function);
  throw ImageRejected(concat(function, " failed: ", explain(status)));
}

}  // namespace devbin
