#include <devbin/kernel.h>
#include <math.h>

// clang-format off
#define UNARY(DO)                                                                              \
  DO(acos) DO(asin) DO(asinh) DO(atan) DO(atanh) DO(cbrt) DO(ceil) DO(cos) DO(cosh) DO(erf)    \
  DO(erfc) DO(exp) DO(exp2) DO(expm1) DO(fabs) DO(floor) DO(ilogb) DO(lgamma) DO(log) DO(log10) \
  DO(log1p) DO(log2) DO(logb) DO(lrint) DO(lround) DO(nearbyint) DO(rint) DO(round) DO(sin)    \
  DO(sinh) DO(sqrt) DO(tan) DO(tanh) DO(tgamma) DO(trunc)
#define BINARY(DO) \
  DO(atan2) DO(copysign) DO(fdim) DO(fmax) DO(fmin) DO(fmod) DO(hypot) DO(nextafter) \
  DO(pow) DO(remainder)
// clang-format on

#define CALL_1(name) *d++ = name(x), *f++ = name##f((float)x);
#define CALL_2(name) *d++ = name(x, y), *f++ = name##f((float)x, (float)y);

DEVBIN_KERNEL void all_math(double* d, float* f, double x, double y) {
  int exponent;
  UNARY(CALL_1)
  BINARY(CALL_2)
  *d++ = acosh(x + 1), *f++ = acoshf((float)x + 1);
  *d++ = fma(x, y, M_PI), *f++ = fmaf((float)x, (float)y, (float)M_PI);
  *d++ = ldexp(x, 5), *f++ = scalbnf((float)x, 5);
  *d++ = frexp(y, &exponent), *f++ = frexpf((float)y, &exponent);
  *d++ = exponent, *f++ = (float)exponent;
  d[0] = modf(y, d + 1), f[0] = modff((float)y, f + 1);
  d[2] = isnan(sqrt(-x)) && isinf(x * HUGE_VAL) && isfinite(x), f[2] = signbit((float)y) != 0;
}
