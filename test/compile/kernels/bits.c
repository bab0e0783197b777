#include <devbin/kernel.h>

DEVBIN_KERNEL void DEVBIN_LAUNCH_BOUNDS(64) halves(devbin_half* half, devbin_bfloat16* bfloat) {
  *half = devbin_to_half(devbin_rsqrtf(devbin_from_half(*half)));
  *bfloat = devbin_to_bfloat16((float)devbin_rsqrt(devbin_from_bfloat16(*bfloat)));
}

DEVBIN_KERNEL void bits(uint64_t* out) {
  const uint64_t value = out[0];
  out[0] = devbin_popcount64(value);
  out[1] = devbin_clz64(value);
  out[2] = devbin_ctz64(value);
  out[3] = devbin_bit_reverse64(value);
  out[4] = devbin_clz(0) + devbin_ctz(0);
}
