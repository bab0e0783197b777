/* The kernels of the `host` benchmark. PoCL builds the same text as OpenCL C. */
#ifdef __OPENCL_VERSION__
#define DEVBIN_KERNEL __kernel
#define DEVBIN_SHARED __local
#define GLOBAL __global
#define uint32_t uint
#define uint64_t ulong
#define devbin_thread_id get_local_id
#define devbin_global_id get_global_id
#define devbin_barrier() barrier(CLK_LOCAL_MEM_FENCE)
#else
#include <devbin/kernel.h>
#define GLOBAL
#endif

enum { kTile = 16 };

DEVBIN_KERNEL void saxpy(GLOBAL const float* x, GLOBAL const float* y, GLOBAL float* out,
                         uint32_t n) {
  uint64_t i = devbin_global_id(0);
  if (i < n) out[i] = 2 * x[i] + y[i];
}

DEVBIN_KERNEL void matmul(GLOBAL const float* x, GLOBAL const float* y, GLOBAL float* out,
                          uint32_t n) {
  DEVBIN_SHARED float left[kTile][kTile], right[kTile][kTile];
  uint32_t tx = devbin_thread_id(0), ty = devbin_thread_id(1);
  uint64_t column = devbin_global_id(0), row = devbin_global_id(1);
  float sum = 0;
  for (uint64_t start = 0; start < n; start += kTile) {
    left[ty][tx] = x[row * n + start + tx];
    right[ty][tx] = y[(start + ty) * n + column];
    devbin_barrier();
    for (int k = 0; k < kTile; ++k) sum += left[ty][k] * right[k][tx];
    devbin_barrier();
  }
  out[row * n + column] = sum;
}

DEVBIN_KERNEL void reverse(GLOBAL const float* x, GLOBAL const float* y, GLOBAL float* out,
                           uint32_t n) {
  DEVBIN_SHARED float line[256];
  uint32_t i = devbin_thread_id(0);
  line[i] = x[i] + y[i];
  devbin_barrier();
  out[i] = line[n - 1 - i];
}
