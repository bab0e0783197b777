#include <devbin/kernel.h>

#include "affine.h"

DEVBIN_GLOBAL uint32_t launches = 40;

DEVBIN_KERNEL void saxpy(float a, const float* x, float* y, uint32_t n) {
  uint64_t i = devbin_global_id(0);
  if (i < n) y[i] = a * x[i] + y[i];
}

DEVBIN_KERNEL void coordinates(uint32_t* out) {
  const uint64_t x = devbin_global_id(0), y = devbin_global_id(1), z = devbin_global_id(2);
  const uint32_t width = devbin_block_count(0) * devbin_block_size(0);
  const uint32_t height = devbin_block_count(1) * devbin_block_size(1);
  out[(z * height + y) * width + x] =
      (uint32_t)(x + 100 * y + 10000 * z) + 1000000 * devbin_block_count(2);
}

DEVBIN_KERNEL void block_sums(const uint32_t* in, uint32_t* out) {
  DEVBIN_SHARED uint32_t partial[256];
  const uint32_t thread = devbin_thread_id(0);
  partial[thread] = in[devbin_global_id(0)];
  for (uint32_t half = 128; half > 0; half /= 2) {
    devbin_barrier();
    if (thread < half) partial[thread] += partial[thread + half];
  }
  if (thread == 0) out[devbin_block_id(0)] = partial[0];
}

DEVBIN_KERNEL void reverse(uint32_t* values, uint32_t n) {
  uint32_t* staged = (uint32_t*)devbin_dynamic_shared();
  for (uint32_t i = devbin_thread_id(0); i < n; i += devbin_block_size(0)) staged[i] = values[i];
  devbin_barrier();
  for (uint32_t i = devbin_thread_id(0); i < n; i += devbin_block_size(0))
    values[i] = staged[n - 1 - i];
}

DEVBIN_KERNEL void transform(uint8_t bias, affine map, double* out) {
  out[0] = (map.negate ? -map.scale : map.scale) + bias + map.offsets[0] +
           map.offsets[1] * map.offsets[2];
}

DEVBIN_KERNEL void look_up(uint8_t before, wide_table table, uint16_t after, uint32_t* out) {
  out[devbin_thread_id(0)] = before + table.words[devbin_thread_id(0)] + after;
}

DEVBIN_KERNEL void count_launch(void) { devbin_atomic_add(&launches, 1U); }
