// Each exported function returns what a kernel computed, or a CUDA error as a negative number.
#pragma once

#include <cuda_runtime.h>

#define EXPORT extern "C" __attribute__((visibility("default")))

#define CHECK(call)                                                  \
  do {                                                               \
    if (const cudaError_t error = (call); error != 0) return -error; \
  } while (false)

/// Passes `launch` a place for its result.
template <typename Launch>
static int result_of(const Launch& launch) {
  int* out = nullptr;
  int result = 0;
  CHECK(cudaMalloc(&out, sizeof *out));
  if (const int error = launch(out); error != 0) {
    cudaGetLastError();
    return error;
  }
  CHECK(cudaGetLastError());
  CHECK(cudaMemcpy(&result, out, sizeof result, cudaMemcpyDeviceToHost));
  CHECK(cudaFree(out));
  return result;
}

/// Both units instantiate it, so they register the same host address.
template <int kValue>
__global__ void in_both_units(int* out) {
#ifdef __CUDACC_RDC__
  *out = kValue;
#else
  *out = kValue + UNIT;  // This shows which unit's copy ran.
#endif
}
