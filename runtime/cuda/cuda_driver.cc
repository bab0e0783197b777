#include "runtime/cuda/cuda_driver.h"

#include "runtime/driver_library.h"
#include "support/error.h"

namespace devbin::cuda {

std::string Api::describe_error(int result, const char* call) const {
  const char* name = nullptr;
  if (cuGetErrorName(result, &name) != kSuccess || name == nullptr) name = "error";
  return concat(call, ": ", name, " (", result, ")");
}

void Api::reject(int result, const char* call, std::string_view detail) const {
  fail(Fault::kDriver, describe_error(result, call), detail);
}

Api open_api() {
  const DriverLibrary library({"libcuda.so.1"}, "install NVIDIA's driver to use its GPUs");
  Api api;
#define DEVBIN_CUDA_SYMBOL(name, ...) \
  api.name = reinterpret_cast<decltype(api.name)>(library.required_symbol(#name));
#include "runtime/cuda/cuda_symbols.inc"
#undef DEVBIN_CUDA_SYMBOL

  const int result = api.cuInit(0);
  if (result == kErrorStubLibrary) {
    fail(Fault::kNoDriver,
         "libcuda.so.1 is the toolkit's stub; take its directory off the library path");
  }
  if (result == kErrorNoDevice) {
    fail(Fault::kNoDevice, "the driver reports no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES");
  }
  if (result != kSuccess) {
    api.reject(result, "cuInit", "; the driver is installed but does not start (see nvidia-smi)");
  }
  return api;
}

}  // namespace devbin::cuda
