// CUDA's math functions that C lacks, for the CPU. The fast ones are the exact ones here.
#pragma once
#pragma GCC system_header

// glibc declares these names itself, or does in later releases.
#define __cosf cosf
#define __exp10f exp10f
#define __expf expf
#define __log10f log10f
#define __log2f log2f
#define __logf logf
#define __powf powf
#define __sincosf sincosf
#define __sinf sinf
#define __tanf tanf
#define rsqrt devbin_cuda_rsqrt_
#define rsqrtf devbin_cuda_rsqrtf_
#define sinpi devbin_sinpi_
#define sinpif devbin_sinpif_
#define cospi devbin_cospi_
#define cospif devbin_cospif_

// The argument is reduced exactly, so multiples of a half give exact results.
static inline double devbin_sin_of_half_turns_(double x) {
  x = remainder(x, 2);
  return sin(M_PI * (fabs(x) > 0.5 ? copysign(1, x) - x : x));
}

// Newton's method on log(erfc), which is concave, so it converges from above.
static inline double devbin_inverse_erfc_(double y) {
  if (y > 1) return -devbin_inverse_erfc_(2 - y);
  if (!(y > 0)) return y == 0 ? INFINITY : NAN;
  long double x = sqrt(-log(y));
  for (int step = 0; step < 8; ++step) {
    const long double value = erfcl(x);
    x += logl(value / y) * value * expl(x * x) / M_2_SQRTPI;
  }
  return (double)x;
}

static inline double devbin_inverse_erf_(double y) {
  const double x = copysign(devbin_inverse_erfc_(1 - fabs(y)), y);
  // Near 0 the subtraction has lost digits.
  return fabs(y) < 0.5 ? x - (erf(x) - y) * exp(x * x) / M_2_SQRTPI : x;
}

#define DEVBIN_UNARY_(name, float_name, result)          \
  static inline double name(double x) { return result; } \
  static inline float float_name(float x) { return name((double)x); }
DEVBIN_UNARY_(rcbrt, rcbrtf, 1 / cbrt(x))
DEVBIN_UNARY_(sinpi, sinpif, devbin_sin_of_half_turns_(x))
DEVBIN_UNARY_(cospi, cospif, sin(M_PI * (0.5 - fabs(remainder(x, 2)))))
DEVBIN_UNARY_(erfinv, erfinvf, devbin_inverse_erf_(x))
DEVBIN_UNARY_(erfcinv, erfcinvf, devbin_inverse_erfc_(x))
DEVBIN_UNARY_(normcdf, normcdff, erfc(-x* M_SQRT1_2) / 2)
DEVBIN_UNARY_(normcdfinv, normcdfinvf, -M_SQRT2* devbin_inverse_erfc_(2 * x))
#undef DEVBIN_UNARY_

static inline float rsqrtf(float x) { return devbin_rsqrtf(x); }
static inline double rsqrt(double x) { return devbin_rsqrt(x); }

static inline void sincos(float x, float* sine, float* cosine) { sincosf(x, sine, cosine); }
static inline void sincospi(double x, double* sine, double* cosine) {
  *sine = sinpi(x), *cosine = cospi(x);
}
static inline void sincospif(float x, float* sine, float* cosine) {
  *sine = sinpif(x), *cosine = cospif(x);
}
static inline void sincospi(float x, float* sine, float* cosine) { sincospif(x, sine, cosine); }

static inline double rhypot(double x, double y) { return 1 / hypot(x, y); }
static inline float rhypotf(float x, float y) { return rhypot(x, y); }
static inline double norm3d(double x, double y, double z) { return hypot(hypot(x, y), z); }
static inline float norm3df(float x, float y, float z) { return norm3d(x, y, z); }
static inline double rnorm3d(double x, double y, double z) { return 1 / norm3d(x, y, z); }
static inline float rnorm3df(float x, float y, float z) { return rnorm3d(x, y, z); }
static inline double norm4d(double x, double y, double z, double w) {
  return hypot(hypot(x, y), hypot(z, w));
}
static inline float norm4df(float x, float y, float z, float w) { return norm4d(x, y, z, w); }
static inline double rnorm4d(double x, double y, double z, double w) {
  return 1 / norm4d(x, y, z, w);
}
static inline float rnorm4df(float x, float y, float z, float w) { return rnorm4d(x, y, z, w); }
static inline float fdividef(float x, float y) { return x / y; }
static inline float __fdividef(float x, float y) { return x / y; }
static inline float __frsqrt_rn(float x) { return devbin_rsqrt(x); }
