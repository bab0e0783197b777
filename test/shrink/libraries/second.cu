// A second unit, with a managed variable.
#define UNIT 2
#include "common.cuh"

#ifdef __clang__  // clang-tidy has no managed variables in CUDA.
__device__ int managed_total = 40;
#else
__managed__ int managed_total = 40;
#endif

#ifdef __CUDACC_RDC__
__device__ int add_in_second_unit(int a, int b) { return a + b; }
#endif

__global__ void add_to_total(int* out) { *out = ++managed_total; }
__global__ void write_nine(int* out) { *out = 9; }

EXPORT int managed() {
  managed_total += 1;
  return result_of([](int* out) { return add_to_total<<<1, 1>>>(out), 0; });
}

EXPORT int second_unit() {
  return result_of([](int* out) { return write_nine<<<1, 1>>>(out), 0; });
}

EXPORT int second_template() {
  return result_of([](int* out) { return in_both_units<100><<<1, 1>>>(out), 0; });
}
