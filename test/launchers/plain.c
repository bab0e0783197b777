#include <devbin/kernel.h>

#include "params.h"

typedef float real;

DEVBIN_KERNEL void saxpy(real a, const real* x, real* y, uint32_t n) {
  const uint64_t i = devbin_global_id(0);
  if (i < n) y[i] = a * x[i] + y[i];
}

DEVBIN_KERNEL void transform(float* y, affine by, bool negate) {
  const uint64_t i = devbin_global_id(0);
  y[i] = (y[i] * by.scale + (float)by.offset) * (negate ? -1.0F : 1.0F);
}

DEVBIN_KERNEL void nothing(void) {}
