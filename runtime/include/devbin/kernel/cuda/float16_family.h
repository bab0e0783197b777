// A 16-bit float, its pair, and their functions. It is included once for half and once for
// bfloat16. Arithmetic is done in float, which has enough digits to round the basic operations
// correctly.
#pragma GCC system_header

// For half, DEVBIN_NAME_(__float2, _rn) is __float2half_rn.
#define DEVBIN_NAME_(before, after) DEVBIN_PASTE_(DEVBIN_PASTE_(before, DEVBIN_KIND_), after)
#define DEVBIN_RAW_ DEVBIN_PASTE_(DEVBIN_ONE_, _raw)
#define DEVBIN_RAW_TWO_ DEVBIN_PASTE_(DEVBIN_TWO_, _raw)

struct DEVBIN_RAW_ {
  unsigned short x;
};

struct alignas(4) DEVBIN_RAW_TWO_ {
  unsigned short x, y;
};

struct DEVBIN_ONE_ {
  unsigned short __x;

  DEVBIN_ONE_() = default;
  constexpr DEVBIN_ONE_(DEVBIN_RAW_ raw) : __x(raw.x) {}
  DEVBIN_METHOD_ DEVBIN_ONE_(float x) : __x(DEVBIN_NAME_(devbin_to_, )(x).bits) {}
  template <typename T, std::enable_if_t<std::is_arithmetic_v<T>, int> = 0>
  DEVBIN_METHOD_ DEVBIN_ONE_(T x) : DEVBIN_ONE_(devbin_to_odd_float_(+x)) {}
  DEVBIN_METHOD_ operator float() const { return DEVBIN_NAME_(devbin_from_, )({__x}); }
  constexpr operator DEVBIN_RAW_() const { return {__x}; }

  DEVBIN_INLINE_ DEVBIN_ONE_ rounded_(float x, devbin_rounding_ mode) {
    const DEVBIN_ONE_ nearest = x;
    return devbin_redirect_(nearest, (float)nearest > x, (float)nearest < x, mode);
  }
  template <typename T>
  DEVBIN_INLINE_ DEVBIN_ONE_ rounded_(T x, devbin_rounding_ mode) {
    return rounded_(devbin_to_odd_float_(+x), mode);
  }
};

struct alignas(4) DEVBIN_TWO_ {
  DEVBIN_ONE_ x, y;

  DEVBIN_TWO_() = default;
  constexpr DEVBIN_TWO_(DEVBIN_ONE_ x, DEVBIN_ONE_ y) : x(x), y(y) {}
  // A template, so that braces around two values still mean the constructor above.
  template <typename Raw, std::enable_if_t<std::is_same_v<Raw, DEVBIN_RAW_TWO_>, int> = 0>
  constexpr DEVBIN_TWO_(Raw raw) : x(DEVBIN_RAW_{raw.x}), y(DEVBIN_RAW_{raw.y}) {}
  constexpr operator DEVBIN_RAW_TWO_() const { return {x.__x, y.__x}; }
};

DEVBIN_INLINE_ DEVBIN_ONE_ DEVBIN_NAME_(__float2, )(float x) { return x; }
DEVBIN_INLINE_ DEVBIN_ONE_ DEVBIN_NAME_(__double2, )(double x) { return x; }
DEVBIN_INLINE_ float DEVBIN_NAME_(__, 2float)(DEVBIN_ONE_ a) { return a; }
DEVBIN_ROUNDINGS_(DEVBIN_NAME_(__float2, ), DEVBIN_ONE_, float, DEVBIN_ONE_::rounded_)

#define DEVBIN_WITH_INTEGER_(name, T)                                                   \
  DEVBIN_ROUNDINGS_(DEVBIN_NAME_(__##name##2, ), DEVBIN_ONE_, T, DEVBIN_ONE_::rounded_) \
  DEVBIN_ROUNDINGS_(DEVBIN_NAME_(__, 2##name), T, DEVBIN_ONE_, (devbin_to_integer_<T, float>))
DEVBIN_WITH_INTEGER_(short, short)
DEVBIN_WITH_INTEGER_(ushort, unsigned short)
DEVBIN_WITH_INTEGER_(int, int)
DEVBIN_WITH_INTEGER_(uint, unsigned)
DEVBIN_WITH_INTEGER_(ll, long long)
DEVBIN_WITH_INTEGER_(ull, unsigned long long)

DEVBIN_INLINE_ short DEVBIN_NAME_(__, _as_short)(DEVBIN_ONE_ a) { return a.__x; }
DEVBIN_INLINE_ unsigned short DEVBIN_NAME_(__, _as_ushort)(DEVBIN_ONE_ a) { return a.__x; }
DEVBIN_INLINE_ DEVBIN_ONE_ DEVBIN_NAME_(__ushort_as_, )(unsigned short bits) {
  return DEVBIN_RAW_{bits};
}
DEVBIN_INLINE_ DEVBIN_ONE_ DEVBIN_NAME_(__short_as_, )(short bits) {
  return DEVBIN_RAW_{(unsigned short)bits};
}

DEVBIN_INLINE_ DEVBIN_TWO_ DEVBIN_NAME_(make_, 2)(DEVBIN_ONE_ x, DEVBIN_ONE_ y) { return {x, y}; }
DEVBIN_INLINE_ DEVBIN_TWO_ DEVBIN_NAME_(__halves2, 2)(DEVBIN_ONE_ x, DEVBIN_ONE_ y) {
  return {x, y};
}
DEVBIN_INLINE_ DEVBIN_TWO_ DEVBIN_NAME_(DEVBIN_NAME_(__, 2), 2)(DEVBIN_ONE_ a) { return {a, a}; }
DEVBIN_INLINE_ DEVBIN_TWO_ DEVBIN_NAME_(__float2, 2_rn)(float a) { return {a, a}; }
DEVBIN_INLINE_ DEVBIN_TWO_ DEVBIN_NAME_(__floats2, 2_rn)(float x, float y) { return {x, y}; }
DEVBIN_INLINE_ DEVBIN_TWO_ DEVBIN_NAME_(__float22, 2_rn)(float2 a) { return {a.x, a.y}; }
DEVBIN_INLINE_ float2 DEVBIN_NAME_(__, 22float2)(DEVBIN_TWO_ a) { return {a.x, a.y}; }
DEVBIN_INLINE_ float __low2float(DEVBIN_TWO_ a) { return a.x; }
DEVBIN_INLINE_ float __high2float(DEVBIN_TWO_ a) { return a.y; }
DEVBIN_INLINE_ DEVBIN_ONE_ DEVBIN_NAME_(__low2, )(DEVBIN_TWO_ a) { return a.x; }
DEVBIN_INLINE_ DEVBIN_ONE_ DEVBIN_NAME_(__high2, )(DEVBIN_TWO_ a) { return a.y; }
DEVBIN_INLINE_ DEVBIN_TWO_ DEVBIN_NAME_(__low2, 2)(DEVBIN_TWO_ a) { return {a.x, a.x}; }
DEVBIN_INLINE_ DEVBIN_TWO_ DEVBIN_NAME_(__high2, 2)(DEVBIN_TWO_ a) { return {a.y, a.y}; }
DEVBIN_INLINE_ DEVBIN_TWO_ DEVBIN_NAME_(__lows2, 2)(DEVBIN_TWO_ a, DEVBIN_TWO_ b) {
  return {a.x, b.x};
}
DEVBIN_INLINE_ DEVBIN_TWO_ DEVBIN_NAME_(__highs2, 2)(DEVBIN_TWO_ a, DEVBIN_TWO_ b) {
  return {a.y, b.y};
}
DEVBIN_INLINE_ DEVBIN_TWO_ __lowhigh2highlow(DEVBIN_TWO_ a) { return {a.y, a.x}; }

// Each defines a function of one value and of a pair. `result` is in terms of the floats a and b.
#define DEVBIN_UNARY_(one, two, result)               \
  DEVBIN_INLINE_ DEVBIN_ONE_ one(DEVBIN_ONE_ first) { \
    const float a = first;                            \
    return (float)(result);                           \
  }                                                   \
  DEVBIN_INLINE_ DEVBIN_TWO_ two(DEVBIN_TWO_ a) { return {one(a.x), one(a.y)}; }
#define DEVBIN_BINARY_(Result, one, two, result)                     \
  DEVBIN_INLINE_ Result one(DEVBIN_ONE_ first, DEVBIN_ONE_ second) { \
    const float a = first, b = second;                               \
    return result;                                                   \
  }                                                                  \
  DEVBIN_INLINE_ DEVBIN_TWO_ two(DEVBIN_TWO_ a, DEVBIN_TWO_ b) {     \
    return {(float)one(a.x, b.x), (float)one(a.y, b.y)};             \
  }
#define DEVBIN_ARITHMETIC_(name, two, op)                                             \
  DEVBIN_BINARY_(DEVBIN_ONE_, __h##name, two, a op b)                                 \
  DEVBIN_BINARY_(DEVBIN_ONE_, operator op, operator op, a op b)                       \
  DEVBIN_BINARY_(DEVBIN_ONE_, __h##name##_rn, __h##name##2_rn, a op b)                \
  DEVBIN_BINARY_(DEVBIN_ONE_, __h##name##_sat, __h##name##2_sat, __saturatef(a op b)) \
  DEVBIN_INLINE_ DEVBIN_ONE_& operator op## = (DEVBIN_ONE_ & a, DEVBIN_ONE_ b) {      \
    return a = a op b;                                                                \
  }                                                                                   \
  DEVBIN_INLINE_ DEVBIN_TWO_& operator op## = (DEVBIN_TWO_ & a, DEVBIN_TWO_ b) {      \
    return a = a op b;                                                                \
  }
#define DEVBIN_OF_BOTH_(name)                                                 \
  DEVBIN_INLINE_ bool __hb##name##2(DEVBIN_TWO_ a, DEVBIN_TWO_ b) {           \
    return __h##name(a.x, b.x) && __h##name(a.y, b.y);                        \
  }                                                                           \
  DEVBIN_INLINE_ unsigned __h##name##2_mask(DEVBIN_TWO_ a, DEVBIN_TWO_ b) {   \
    return __h##name(a.x, b.x) * 0xffffu | __h##name(a.y, b.y) * 0xffff0000u; \
  }
#define DEVBIN_STEP_(T, op, result)                          \
  DEVBIN_INLINE_ T& operator op(T& a) { return a = result; } \
  DEVBIN_INLINE_ T operator op(T& a, int) {                  \
    const T before = a;                                      \
    op a;                                                    \
    return before;                                           \
  }
#define DEVBIN_COMPARISON_(name, op, ordered)                                                    \
  DEVBIN_BINARY_(bool, __h##name, __h##name##2, ordered)                                         \
  DEVBIN_BINARY_(bool, __h##name##u, __h##name##u2, a != a || b != b || a op b)                  \
  DEVBIN_OF_BOTH_(name)                                                                          \
  DEVBIN_OF_BOTH_(name##u)                                                                       \
  DEVBIN_INLINE_ bool operator op(DEVBIN_ONE_ a, DEVBIN_ONE_ b) { return (float)a op(float) b; } \
  DEVBIN_INLINE_ bool operator op(DEVBIN_TWO_ a, DEVBIN_TWO_ b) { return a.x op b.x && a.y op b.y; }

DEVBIN_ARITHMETIC_(add, __hadd2, +)
DEVBIN_ARITHMETIC_(sub, __hsub2, -)
DEVBIN_ARITHMETIC_(mul, __hmul2, *)
DEVBIN_ARITHMETIC_(div, __h2div, /)
DEVBIN_STEP_(DEVBIN_ONE_, ++, (float)a + 1)
DEVBIN_STEP_(DEVBIN_ONE_, --, (float)a - 1)
DEVBIN_STEP_(DEVBIN_TWO_, ++, a + DEVBIN_TWO_(1, 1))
DEVBIN_STEP_(DEVBIN_TWO_, --, a - DEVBIN_TWO_(1, 1))
DEVBIN_COMPARISON_(eq, ==, a == b)
DEVBIN_COMPARISON_(ne, !=, a<b || a> b)
DEVBIN_COMPARISON_(lt, <, a < b)
DEVBIN_COMPARISON_(le, <=, a <= b)
DEVBIN_COMPARISON_(gt, >, a > b)
DEVBIN_COMPARISON_(ge, >=, a >= b)
DEVBIN_BINARY_(DEVBIN_ONE_, __hmin, __hmin2, fminf(a, b))
DEVBIN_BINARY_(DEVBIN_ONE_, __hmax, __hmax2, fmaxf(a, b))
DEVBIN_UNARY_(operator+, operator+, a)
DEVBIN_UNARY_(operator-, operator-, -a)
DEVBIN_UNARY_(__hneg, __hneg2, -a)
DEVBIN_UNARY_(__habs, __habs2, fabsf(a))
DEVBIN_UNARY_(hrcp, h2rcp, 1 / a)
DEVBIN_UNARY_(hsqrt, h2sqrt, sqrtf(a))
DEVBIN_UNARY_(hrsqrt, h2rsqrt, devbin_rsqrtf(a))
DEVBIN_UNARY_(hceil, h2ceil, ceilf(a))
DEVBIN_UNARY_(hfloor, h2floor, floorf(a))
DEVBIN_UNARY_(hrint, h2rint, rintf(a))
DEVBIN_UNARY_(htrunc, h2trunc, truncf(a))
DEVBIN_UNARY_(hexp, h2exp, expf(a))
DEVBIN_UNARY_(hexp2, h2exp2, exp2f(a))
DEVBIN_UNARY_(hexp10, h2exp10, exp10f(a))
DEVBIN_UNARY_(hlog, h2log, logf(a))
DEVBIN_UNARY_(hlog2, h2log2, log2f(a))
DEVBIN_UNARY_(hlog10, h2log10, log10f(a))
DEVBIN_UNARY_(hsin, h2sin, sinf(a))
DEVBIN_UNARY_(hcos, h2cos, cosf(a))
DEVBIN_UNARY_(htanh, h2tanh, tanhf(a))

DEVBIN_INLINE_ DEVBIN_ONE_ __hfma(DEVBIN_ONE_ a, DEVBIN_ONE_ b, DEVBIN_ONE_ c) {
#ifdef __AMDGPU__
  if (std::is_same_v<DEVBIN_ONE_, __half>) {
    return devbin_bit_cast_<DEVBIN_ONE_>(__builtin_fmaf16(devbin_bit_cast_<_Float16>(a),
                                                          devbin_bit_cast_<_Float16>(b),
                                                          devbin_bit_cast_<_Float16>(c)));
  }
#endif
  return (double)(float)a * (float)b + (float)c;
}
DEVBIN_INLINE_ DEVBIN_TWO_ __hfma2(DEVBIN_TWO_ a, DEVBIN_TWO_ b, DEVBIN_TWO_ c) {
  return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)};
}
DEVBIN_INLINE_ DEVBIN_ONE_ __hfma_sat(DEVBIN_ONE_ a, DEVBIN_ONE_ b, DEVBIN_ONE_ c) {
  return __saturatef(__hfma(a, b, c));
}
DEVBIN_INLINE_ DEVBIN_TWO_ __hfma2_sat(DEVBIN_TWO_ a, DEVBIN_TWO_ b, DEVBIN_TWO_ c) {
  return {__hfma_sat(a.x, b.x, c.x), __hfma_sat(a.y, b.y, c.y)};
}
DEVBIN_INLINE_ bool __hisnan(DEVBIN_ONE_ a) { return a != a; }
DEVBIN_INLINE_ DEVBIN_TWO_ __hisnan2(DEVBIN_TWO_ a) { return {__hisnan(a.x), __hisnan(a.y)}; }
DEVBIN_INLINE_ int __hisinf(DEVBIN_ONE_ a) {
  return ((float)a == INFINITY) - ((float)a == -INFINITY);
}

DEVBIN_CUDA_ATOMIC_(atomicAdd, DEVBIN_ONE_,
                    devbin_atomic_update_(p, [=](DEVBIN_ONE_ old) { return old + v; }))
DEVBIN_CUDA_ATOMIC_(atomicAdd, DEVBIN_TWO_,
                    devbin_atomic_update_(p, [=](DEVBIN_TWO_ old) { return old + v; }))

#undef DEVBIN_UNARY_
#undef DEVBIN_KIND_
#undef DEVBIN_ONE_
#undef DEVBIN_TWO_
