// Times a generated launcher, and cuLaunchKernel on the same function. Prints both medians, in µs.
#include "blas_launchers.h"
#include "compare_launches.h"

int main() try {
  const auto device = devbin::Device::get("cuda:0").value();
  call_driver("cuCtxSetCurrent", device.info().native);
  const auto module = device.load(blas_pack()).value();
  void* function =
      module.kernel<void(float, const float*, float*, uint32_t)>("saxpy").value().native();
  compare_saxpy(device, function, [&](float a, float* data, uint32_t n) {
    blas::saxpy(device, {.block = 64}, a, data, data, n).value();
  });
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
