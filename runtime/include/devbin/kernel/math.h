/* C's math functions for <devbin/kernel.h>, for double and, with an `f`, for float. In C on a GPU,
 * those without an instruction come from the vendor's library, which is linked only if used. */
#ifndef DEVBIN_KERNEL_MATH_H_
#define DEVBIN_KERNEL_MATH_H_

#if __STDC_HOSTED__ || defined(__cplusplus)
#include <math.h>
#else

#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#define HUGE_VAL __builtin_huge_val()
#define HUGE_VALF __builtin_huge_valf()
#define M_E 2.7182818284590452354
#define M_LN2 0.69314718055994530942
#define M_LN10 2.30258509299404568402
#define M_LOG2E 1.4426950408889634074
#define M_LOG10E 0.43429448190325182765
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.78539816339744830962
#define M_1_PI 0.31830988618379067154
#define M_2_PI 0.63661977236758134308
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440

/* The classes have glibc's values, as on `host`. */
#define FP_NAN 0
#define FP_INFINITE 1
#define FP_ZERO 2
#define FP_SUBNORMAL 3
#define FP_NORMAL 4
#define FP_ILOGB0 (-__INT_MAX__ - 1)
#ifdef __AMDGCN__
#define FP_ILOGBNAN __INT_MAX__
#else
#define FP_ILOGBNAN FP_ILOGB0
#endif

typedef float float_t;
typedef double double_t;

#define fpclassify(x) __builtin_fpclassify(FP_NAN, FP_INFINITE, FP_NORMAL, FP_SUBNORMAL, FP_ZERO, x)
#define isfinite(x) __builtin_isfinite(x)
#define isinf(x) __builtin_isinf(x)
#define isnan(x) __builtin_isnan(x)
#define isnormal(x) __builtin_isnormal(x)
#define signbit(x) __builtin_signbit(x)
#define isgreater(x, y) __builtin_isgreater(x, y)
#define isgreaterequal(x, y) __builtin_isgreaterequal(x, y)
#define isless(x, y) __builtin_isless(x, y)
#define islessequal(x, y) __builtin_islessequal(x, y)
#define islessgreater(x, y) __builtin_islessgreater(x, y)
#define isunordered(x, y) __builtin_isunordered(x, y)

#define DEVBIN_X_(T) T x
#define DEVBIN_XY_(T) T x, T y
#define DEVBIN_XYZ_(T) T x, T y, T z
#define DEVBIN_XN_(T) T x, int n

#define DEVBIN_INSTRUCTION_(name, PARAMS, ...)                                         \
  DEVBIN_INLINE_ double name(PARAMS(double)) { return __builtin_##name(__VA_ARGS__); } \
  DEVBIN_INLINE_ float name##f(PARAMS(float)) { return __builtin_##name##f(__VA_ARGS__); }

#define DEVBIN_LIBRARY_(name, PARAMS)                               \
  double name(PARAMS(double)) __asm__(DEVBIN_DOUBLE_SYMBOL_(name)); \
  float name##f(PARAMS(float)) __asm__(DEVBIN_FLOAT_SYMBOL_(name));

DEVBIN_INSTRUCTION_(ceil, DEVBIN_X_, x)
DEVBIN_INSTRUCTION_(fabs, DEVBIN_X_, x)
DEVBIN_INSTRUCTION_(floor, DEVBIN_X_, x)
DEVBIN_INSTRUCTION_(nearbyint, DEVBIN_X_, x)
DEVBIN_INSTRUCTION_(rint, DEVBIN_X_, x)
DEVBIN_INSTRUCTION_(round, DEVBIN_X_, x)
DEVBIN_INSTRUCTION_(sqrt, DEVBIN_X_, x)
DEVBIN_INSTRUCTION_(trunc, DEVBIN_X_, x)
DEVBIN_INSTRUCTION_(copysign, DEVBIN_XY_, x, y)
DEVBIN_INSTRUCTION_(fmax, DEVBIN_XY_, x, y)
DEVBIN_INSTRUCTION_(fmin, DEVBIN_XY_, x, y)
DEVBIN_INSTRUCTION_(fma, DEVBIN_XYZ_, x, y, z)

DEVBIN_LIBRARY_(acos, DEVBIN_X_)
DEVBIN_LIBRARY_(acosh, DEVBIN_X_)
DEVBIN_LIBRARY_(asin, DEVBIN_X_)
DEVBIN_LIBRARY_(asinh, DEVBIN_X_)
DEVBIN_LIBRARY_(atan, DEVBIN_X_)
DEVBIN_LIBRARY_(atanh, DEVBIN_X_)
DEVBIN_LIBRARY_(cbrt, DEVBIN_X_)
DEVBIN_LIBRARY_(cos, DEVBIN_X_)
DEVBIN_LIBRARY_(cosh, DEVBIN_X_)
DEVBIN_LIBRARY_(erf, DEVBIN_X_)
DEVBIN_LIBRARY_(erfc, DEVBIN_X_)
DEVBIN_LIBRARY_(exp, DEVBIN_X_)
DEVBIN_LIBRARY_(exp2, DEVBIN_X_)
DEVBIN_LIBRARY_(expm1, DEVBIN_X_)
DEVBIN_LIBRARY_(lgamma, DEVBIN_X_)
DEVBIN_LIBRARY_(log, DEVBIN_X_)
DEVBIN_LIBRARY_(log10, DEVBIN_X_)
DEVBIN_LIBRARY_(log1p, DEVBIN_X_)
DEVBIN_LIBRARY_(log2, DEVBIN_X_)
DEVBIN_LIBRARY_(logb, DEVBIN_X_)
DEVBIN_LIBRARY_(sin, DEVBIN_X_)
DEVBIN_LIBRARY_(sinh, DEVBIN_X_)
DEVBIN_LIBRARY_(tan, DEVBIN_X_)
DEVBIN_LIBRARY_(tanh, DEVBIN_X_)
DEVBIN_LIBRARY_(tgamma, DEVBIN_X_)
DEVBIN_LIBRARY_(atan2, DEVBIN_XY_)
DEVBIN_LIBRARY_(fdim, DEVBIN_XY_)
DEVBIN_LIBRARY_(fmod, DEVBIN_XY_)
DEVBIN_LIBRARY_(hypot, DEVBIN_XY_)
DEVBIN_LIBRARY_(nextafter, DEVBIN_XY_)
DEVBIN_LIBRARY_(pow, DEVBIN_XY_)
DEVBIN_LIBRARY_(remainder, DEVBIN_XY_)
DEVBIN_LIBRARY_(ldexp, DEVBIN_XN_)
DEVBIN_LIBRARY_(scalbn, DEVBIN_XN_)

int ilogb(double x) __asm__(DEVBIN_DOUBLE_SYMBOL_(ilogb));
int ilogbf(float x) __asm__(DEVBIN_FLOAT_SYMBOL_(ilogb));

/* The libraries' own frexp and modf take pointers of different address spaces. */
#define DEVBIN_DERIVED_(T, f)                                                 \
  DEVBIN_INLINE_ long lrint##f(T x) { return (long)rint##f(x); }              \
  DEVBIN_INLINE_ long lround##f(T x) { return (long)round##f(x); }            \
  DEVBIN_INLINE_ long long llrint##f(T x) { return (long long)rint##f(x); }   \
  DEVBIN_INLINE_ long long llround##f(T x) { return (long long)round##f(x); } \
  DEVBIN_INLINE_ T modf##f(T x, T* whole) {                                   \
    *whole = trunc##f(x);                                                     \
    return copysign##f(isinf(x) ? 0 : x - *whole, x);                         \
  }                                                                           \
  DEVBIN_INLINE_ T frexp##f(T x, int* exponent) {                             \
    *exponent = x != 0 && isfinite(x) ? ilogb##f(x) + 1 : 0;                  \
    return ldexp##f(x, -*exponent);                                           \
  }
DEVBIN_DERIVED_(double, )
DEVBIN_DERIVED_(float, f)

#endif

#if defined(__NVCC__)
DEVBIN_INLINE_ float devbin_rsqrtf(float x) { return rsqrtf(x); }
#elif defined(__AMDGPU__)
/* The instruction flushes subnormal numbers to zero. */
DEVBIN_INLINE_ float devbin_rsqrtf(float x) {
  bool is_tiny = x < __FLT_MIN__;
  return __builtin_amdgcn_rsqf(is_tiny ? x * 16777216.0f : x) * (is_tiny ? 4096.0f : 1.0f);
}
#elif defined(__NVPTX__)
DEVBIN_INLINE_ float devbin_rsqrtf(float x) { return __nvvm_rsqrt_approx_f(x); }
#else
DEVBIN_INLINE_ float devbin_rsqrtf(float x) { return 1.0f / __builtin_sqrtf(x); }
#endif
#ifdef __NVCC__
DEVBIN_INLINE_ double devbin_rsqrt(double x) { return rsqrt(x); }
#else
DEVBIN_INLINE_ double devbin_rsqrt(double x) { return 1.0 / __builtin_sqrt(x); }
#endif

#endif /* DEVBIN_KERNEL_MATH_H_ */
