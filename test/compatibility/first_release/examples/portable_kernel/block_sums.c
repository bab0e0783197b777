#include <devbin/kernel.h>

/* Each block of 256 threads adds up its part of `values`. */
DEVBIN_KERNEL void block_sums(const uint32_t* values, uint32_t count, uint32_t* sums) {
  DEVBIN_SHARED uint32_t partial[256];
  uint32_t thread = devbin_thread_id(0);
  uint64_t i = devbin_global_id(0);
  partial[thread] = i < count ? values[i] : 0;
  for (uint32_t half = 128; half > 0; half /= 2) {
    devbin_barrier();
    if (thread < half) partial[thread] += partial[thread + half];
  }
  if (thread == 0) sums[devbin_block_id(0)] = partial[0];
}
