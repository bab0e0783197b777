#include <devbin/kernel.h>

#ifndef FACTOR
#define FACTOR 7
#endif

DEVBIN_KERNEL void scale(float* values, uint32_t n) {
  uint64_t i = devbin_global_id(0);
  if (i < n) values[i] *= FACTOR;
}
