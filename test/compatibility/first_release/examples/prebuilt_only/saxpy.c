#include <devbin/kernel.h>

DEVBIN_KERNEL void saxpy(float a, const float* x, float* y, uint32_t n) {
  uint64_t i = devbin_global_id(0);
  if (i < n) y[i] = a * x[i] + y[i];
}
