// Tells which image the driver chose: 900 for sm_90, and 901 for sm_90a.
#define UNIT 4
#include "common.cuh"

__global__ void write_architecture([[maybe_unused]] int* out) {
#ifdef __CUDA_ARCH_SPECIFIC__
  *out = __CUDA_ARCH__ + 1;
#elif defined(__CUDA_ARCH__)
  *out = __CUDA_ARCH__;
#endif
}

EXPORT int architecture() {
  return result_of([](int* out) { return write_architecture<<<1, 1>>>(out), 0; });
}
