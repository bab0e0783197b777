// CUDA's conversions between types, in each rounding mode.
#pragma once
#pragma GCC system_header

template <typename To, typename From>
DEVBIN_INLINE_ To devbin_bit_cast_(const From& from) {
  static_assert(sizeof(To) == sizeof(From), "the sizes differ");
  return __builtin_bit_cast(To, from);
}

template <size_t size>
using devbin_word_of_ =
    std::conditional_t<size == 2, uint16_t, std::conditional_t<size == 4, uint32_t, uint64_t>>;

DEVBIN_INLINE_ int __float_as_int(float x) { return devbin_bit_cast_<int>(x); }
DEVBIN_INLINE_ unsigned __float_as_uint(float x) { return devbin_bit_cast_<unsigned>(x); }
DEVBIN_INLINE_ float __int_as_float(int x) { return devbin_bit_cast_<float>(x); }
DEVBIN_INLINE_ float __uint_as_float(unsigned x) { return devbin_bit_cast_<float>(x); }
DEVBIN_INLINE_ long long __double_as_longlong(double x) { return devbin_bit_cast_<long long>(x); }
DEVBIN_INLINE_ double __longlong_as_double(long long x) { return devbin_bit_cast_<double>(x); }
DEVBIN_INLINE_ int __double2hiint(double x) { return __double_as_longlong(x) >> 32; }
DEVBIN_INLINE_ int __double2loint(double x) { return __double_as_longlong(x); }
DEVBIN_INLINE_ double __hiloint2double(int high, int low) {
  return __longlong_as_double((uint64_t)(unsigned)high << 32 | (unsigned)low);
}

// To the nearest, toward zero, down and up.
enum devbin_rounding_ { devbin_rn_, devbin_rz_, devbin_rd_, devbin_ru_ };

// Saturates, as NVIDIA's instruction does. That gives 0 for a NaN unless a type has 64 bits.
template <typename Integer, typename Float>
DEVBIN_INLINE_ Integer devbin_to_integer_(Float x, devbin_rounding_ mode) {
  constexpr Integer kLow = std::numeric_limits<Integer>::min();
  constexpr Integer kHigh = std::numeric_limits<Integer>::max();
  constexpr bool kIsWide = sizeof(Integer) == 8 || sizeof(Float) == 8;
  if (x != x) return kIsWide ? (Integer)(1ull << (8 * sizeof(Integer) - 1)) : 0;
  x = mode == devbin_rn_   ? rint(x)
      : mode == devbin_rd_ ? floor(x)
      : mode == devbin_ru_ ? ceil(x)
                           : x;
  return x <= (Float)kLow ? kLow : x >= (Float)kHigh ? kHigh : (Integer)x;
}

// Moves a value that was rounded to the nearest by one place, if the mode needs that.
template <typename Float>
DEVBIN_INLINE_ Float devbin_redirect_(Float nearest, bool is_above, bool is_below,
                                      devbin_rounding_ mode) {
  auto bits = devbin_bit_cast_<devbin_word_of_<sizeof(Float)>>(nearest);
  const bool is_negative = bits >> (8 * sizeof bits - 1);
  if (mode == devbin_rz_) mode = is_negative ? devbin_ru_ : devbin_rd_;
  if (mode == devbin_rd_ && is_above) bits += is_negative ? 1 : -1;
  if (mode == devbin_ru_ && is_below) bits += is_negative ? -1 : 1;
  return devbin_bit_cast_<Float>(bits);
}

// `From` is double or an integer.
template <typename Float, typename From>
DEVBIN_INLINE_ Float devbin_to_float_(From x, devbin_rounding_ mode) {
  const Float nearest = (Float)x;
  // The largest integers round up to a power of two, which they cannot hold.
  if (std::is_integral_v<From> && sizeof(From) >= sizeof(Float) &&
      nearest >= (Float)std::numeric_limits<From>::max()) {
    return devbin_redirect_(nearest, true, false, mode);
  }
  return devbin_redirect_(nearest, (From)nearest > x, (From)nearest < x, mode);
}

// An inexact result gets an odd last bit, so that rounding it again to 16 bits is still correct.
template <typename From>
DEVBIN_INLINE_ float devbin_to_odd_float_(From x) {
  const float down = devbin_to_float_<float>(x, devbin_rd_);
  return __float_as_uint(down) & 1 ? down : devbin_to_float_<float>(x, devbin_ru_);
}

// `excess` has the sign of the nearest result minus the exact one. A double holds it exactly
// enough.
DEVBIN_INLINE_ float devbin_directed_(float nearest, double excess, devbin_rounding_ mode) {
  return devbin_redirect_(nearest, excess > 0, excess < 0, mode);
}
DEVBIN_INLINE_ float devbin_directed_add_(float a, float b, devbin_rounding_ mode) {
  // When rounding down, terms that cancel give a negative zero.
  const bool is_minus_zero = mode == devbin_rd_ && a + b == 0 && (signbit(a) || signbit(b));
  const float sum = is_minus_zero ? -0.0f : a + b;
  const bool is_a_larger = fabsf(a) > fabsf(b);
  return devbin_directed_(sum, ((double)sum - (is_a_larger ? a : b)) - (is_a_larger ? b : a), mode);
}
DEVBIN_INLINE_ float devbin_directed_divide_(float a, float b, devbin_rounding_ mode) {
  const float quotient = a / b;
  return devbin_directed_(quotient, ((double)quotient * b - a) * b, mode);
}
#define DEVBIN_DIRECTED_(r)                                                       \
  DEVBIN_INLINE_ float __fadd_##r(float a, float b) {                             \
    return devbin_directed_add_(a, b, devbin_##r##_);                             \
  }                                                                               \
  DEVBIN_INLINE_ float __fsub_##r(float a, float b) { return __fadd_##r(a, -b); } \
  DEVBIN_INLINE_ float __fmul_##r(float a, float b) {                             \
    return devbin_to_float_<float>((double)a * b, devbin_##r##_);                 \
  }                                                                               \
  DEVBIN_INLINE_ float __fdiv_##r(float a, float b) {                             \
    return devbin_directed_divide_(a, b, devbin_##r##_);                          \
  }                                                                               \
  DEVBIN_INLINE_ float __frcp_##r(float a) { return __fdiv_##r(1, a); }           \
  DEVBIN_INLINE_ float __fsqrt_##r(float a) {                                     \
    const float root = __builtin_sqrtf(a);                                        \
    return devbin_directed_(root, (double)root * root - a, devbin_##r##_);        \
  }
DEVBIN_DIRECTED_(rz)
DEVBIN_DIRECTED_(rd)
DEVBIN_DIRECTED_(ru)

#define DEVBIN_PASTE_(a, b) DEVBIN_PASTE_NOW_(a, b)
#define DEVBIN_PASTE_NOW_(a, b) a##b
#define DEVBIN_ROUNDINGS_(name, To, From, convert)                                      \
  DEVBIN_INLINE_ To DEVBIN_PASTE_(name, _rn)(From x) { return convert(x, devbin_rn_); } \
  DEVBIN_INLINE_ To DEVBIN_PASTE_(name, _rz)(From x) { return convert(x, devbin_rz_); } \
  DEVBIN_INLINE_ To DEVBIN_PASTE_(name, _rd)(From x) { return convert(x, devbin_rd_); } \
  DEVBIN_INLINE_ To DEVBIN_PASTE_(name, _ru)(From x) { return convert(x, devbin_ru_); }
#define DEVBIN_BOTH_WAYS_(Float, name, Integer)                                      \
  DEVBIN_ROUNDINGS_(__##Float##2##name, Integer, Float, devbin_to_integer_<Integer>) \
  DEVBIN_ROUNDINGS_(__##name##2##Float, Float, Integer, devbin_to_float_<Float>)
DEVBIN_BOTH_WAYS_(float, int, int)
DEVBIN_BOTH_WAYS_(float, uint, unsigned)
DEVBIN_BOTH_WAYS_(float, ll, long long)
DEVBIN_BOTH_WAYS_(float, ull, unsigned long long)
DEVBIN_BOTH_WAYS_(double, int, int)
DEVBIN_BOTH_WAYS_(double, uint, unsigned)
DEVBIN_BOTH_WAYS_(double, ll, long long)
DEVBIN_BOTH_WAYS_(double, ull, unsigned long long)
DEVBIN_ROUNDINGS_(__double2float, float, double, devbin_to_float_<float>)
