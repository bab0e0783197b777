#include <devbin/kernel.h>

#ifndef BLOCK
#define BLOCK 1
#endif

typedef struct affine {
  float scale;
  int offset;
} affine;

DEVBIN_GLOBAL int counter = 7;

DEVBIN_KERNEL void saxpy(float a, const float* x, float* y, uint32_t n) {
  const uint64_t i = devbin_global_id(0);
  if (i < n) y[i] = a * x[i] + y[i];
}

DEVBIN_KERNEL void transform(float* y, affine by) { y[0] = y[0] * by.scale + (float)by.offset; }

DEVBIN_KERNEL void integers(long* out, signed char a, unsigned short b, int c, unsigned long d,
                            bool e) {
  const long values[] = {a, b, c, (long)d, e};
  for (int i = 0; i < 5; ++i) out[i] = values[i];
}

DEVBIN_KERNEL void store_half(devbin_half* out, devbin_half value) { *out = value; }

DEVBIN_KERNEL void store_address(unsigned long* out, const void* pointer) {
  *out = (unsigned long)pointer;
}

DEVBIN_KERNEL void store_block(int* out) { *out = BLOCK; }

DEVBIN_KERNEL void count(void) { ++counter; }

// Sets flags[0], and waits for another thread to set flags[1].
DEVBIN_KERNEL void handshake(volatile int* flags) {
  flags[0] = 1;
  for (long i = 0; i < 4000000000 && flags[1] == 0; ++i) {
  }
  flags[2] = flags[1];
}
