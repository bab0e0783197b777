/* Bit operations of <devbin/kernel.h>, on uint32_t or, with the suffix 64, on uint64_t.
 *
 *   devbin_popcount(x)         how many bits are set
 *   devbin_clz(x), devbin_ctz  how many zeros lead, or trail; for 0, the width
 *   devbin_bit_reverse(x) */
#ifndef DEVBIN_KERNEL_BITS_H_
#define DEVBIN_KERNEL_BITS_H_

#ifdef __NVCC__
DEVBIN_INLINE_ uint32_t devbin_popcount(uint32_t x) { return __popc(x); }
DEVBIN_INLINE_ uint32_t devbin_clz(uint32_t x) { return __clz(x); }
DEVBIN_INLINE_ uint32_t devbin_ctz(uint32_t x) { return __clz(__brev(x)); }
DEVBIN_INLINE_ uint32_t devbin_bit_reverse(uint32_t x) { return __brev(x); }
#else
DEVBIN_INLINE_ uint32_t devbin_popcount(uint32_t x) { return (uint32_t)__builtin_popcount(x); }
DEVBIN_INLINE_ uint32_t devbin_clz(uint32_t x) { return x ? (uint32_t)__builtin_clz(x) : 32; }
DEVBIN_INLINE_ uint32_t devbin_ctz(uint32_t x) { return x ? (uint32_t)__builtin_ctz(x) : 32; }
/* clang recognizes this, and uses one instruction where there is one. */
DEVBIN_INLINE_ uint32_t devbin_bit_reverse(uint32_t x) {
  x = (x >> 1 & 0x55555555u) | (x & 0x55555555u) << 1;
  x = (x >> 2 & 0x33333333u) | (x & 0x33333333u) << 2;
  return __builtin_bswap32((x >> 4 & 0x0f0f0f0fu) | (x & 0x0f0f0f0fu) << 4);
}
#endif

DEVBIN_INLINE_ uint32_t devbin_popcount64(uint64_t x) {
  return devbin_popcount((uint32_t)x) + devbin_popcount((uint32_t)(x >> 32));
}
DEVBIN_INLINE_ uint32_t devbin_clz64(uint64_t x) {
  return x >> 32 ? devbin_clz((uint32_t)(x >> 32)) : 32 + devbin_clz((uint32_t)x);
}
DEVBIN_INLINE_ uint32_t devbin_ctz64(uint64_t x) {
  return (uint32_t)x ? devbin_ctz((uint32_t)x) : 32 + devbin_ctz((uint32_t)(x >> 32));
}
DEVBIN_INLINE_ uint64_t devbin_bit_reverse64(uint64_t x) {
  return (uint64_t)devbin_bit_reverse((uint32_t)x) << 32 | devbin_bit_reverse((uint32_t)(x >> 32));
}

#endif /* DEVBIN_KERNEL_BITS_H_ */
