/* The 16-bit floats of <devbin/kernel.h>. They are for storage: compute in float.
 *
 *   devbin_half      devbin_to_half(float),      devbin_from_half(h)
 *   devbin_bfloat16  devbin_to_bfloat16(float),  devbin_from_bfloat16(b)
 *
 * Conversions round to the nearest value, and ties to even. */
#ifndef DEVBIN_KERNEL_FLOAT16_H_
#define DEVBIN_KERNEL_FLOAT16_H_

typedef struct devbin_half {
  uint16_t bits;
} devbin_half;

typedef struct devbin_bfloat16 {
  uint16_t bits;
} devbin_bfloat16;

DEVBIN_INLINE_ uint32_t devbin_float_bits_(float value) {
  uint32_t bits;
  __builtin_memcpy(&bits, &value, sizeof bits);
  return bits;
}
DEVBIN_INLINE_ float devbin_bits_float_(uint32_t bits) {
  float value;
  __builtin_memcpy(&value, &bits, sizeof value);
  return value;
}

DEVBIN_INLINE_ float devbin_from_bfloat16(devbin_bfloat16 value) {
  return devbin_bits_float_((uint32_t)value.bits << 16);
}
DEVBIN_INLINE_ devbin_bfloat16 devbin_to_bfloat16(float value) {
  const uint32_t bits = devbin_float_bits_(value);
  const bool is_nan = (bits & 0x7fffffffu) > 0x7f800000u;
  devbin_bfloat16 result = {
      (uint16_t)(is_nan ? 0x7fffu : (bits + 0x7fffu + (bits >> 16 & 1)) >> 16)};
  return result;
}

DEVBIN_INLINE_ float devbin_from_half(devbin_half value) {
#if defined(__NVCC__) || defined(__NVPTX__)
  float result;
  __asm__("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(value.bits));
  return result;
#elif defined(__AMDGPU__)
  return (float)__builtin_bit_cast(_Float16, value.bits);
#else
  const uint32_t magnitude = value.bits & 0x7fffu, sign = (value.bits & 0x8000u) << 16;
  /* The exponents' biases differ by 112. */
  const uint32_t bits = magnitude < 0x400u     ? devbin_float_bits_((float)magnitude / 16777216.0f)
                        : magnitude >= 0x7c00u ? magnitude << 13 | 0x7f800000u
                                               : (magnitude << 13) + (112u << 23);
  return devbin_bits_float_(sign | bits);
#endif
}

DEVBIN_INLINE_ devbin_half devbin_to_half(float value) {
  devbin_half result;
#if defined(__NVCC__) || defined(__NVPTX__)
  __asm__("cvt.rn.f16.f32 %0, %1;" : "=h"(result.bits) : "f"(value));
#elif defined(__AMDGPU__)
  result.bits = __builtin_bit_cast(uint16_t, (_Float16)value);
#else
  const uint32_t magnitude = devbin_float_bits_(value) & 0x7fffffffu;
  uint32_t bits = (magnitude - (112u << 23) + 0xfffu + (magnitude >> 13 & 1)) >> 13;
  if (magnitude >= 0x47800000u) bits = 0x7c00u;
  /* Below 2^-14. After the sum, the float's last place is that of a subnormal half. */
  if (magnitude < 0x38800000u)
    bits = devbin_float_bits_(devbin_bits_float_(magnitude) + 0.5f) - devbin_float_bits_(0.5f);
  bits |= devbin_float_bits_(value) >> 16 & 0x8000u;
  result.bits = (uint16_t)(magnitude > 0x7f800000u ? 0x7fffu : bits);
#endif
  return result;
}

#endif /* DEVBIN_KERNEL_FLOAT16_H_ */
