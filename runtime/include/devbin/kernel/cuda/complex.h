// <cuComplex.h>
#pragma once
#pragma GCC system_header

using cuFloatComplex = float2;
using cuDoubleComplex = double2;
using cuComplex = float2;

// The divisor is scaled first, so that its square cannot overflow.
#define DEVBIN_COMPLEX_(C, T, f)                                                             \
  constexpr C make_##C(T real, T imaginary) { return {real, imaginary}; }                    \
  constexpr T cuCreal##f(C a) { return a.x; }                                                \
  constexpr T cuCimag##f(C a) { return a.y; }                                                \
  constexpr C cuConj##f(C a) { return {a.x, -a.y}; }                                         \
  constexpr C cuCadd##f(C a, C b) { return {a.x + b.x, a.y + b.y}; }                         \
  constexpr C cuCsub##f(C a, C b) { return {a.x - b.x, a.y - b.y}; }                         \
  constexpr C cuCmul##f(C a, C b) { return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x}; } \
  constexpr C cuCfma##f(C a, C b, C c) { return cuCadd##f(cuCmul##f(a, b), c); }             \
  DEVBIN_INLINE_ T cuCabs##f(C a) { return hypot##f(a.x, a.y); }                             \
  DEVBIN_INLINE_ C cuCdiv##f(C a, C b) {                                                     \
    const T scale = fmax##f(fabs##f(b.x), fabs##f(b.y));                                     \
    const C unit = {b.x / scale, b.y / scale};                                               \
    const C product = cuCmul##f({a.x / scale, a.y / scale}, cuConj##f(unit));                \
    const T square = unit.x * unit.x + unit.y * unit.y;                                      \
    return {product.x / square, product.y / square};                                         \
  }
DEVBIN_COMPLEX_(cuFloatComplex, float, f)
DEVBIN_COMPLEX_(cuDoubleComplex, double, )

constexpr cuComplex make_cuComplex(float real, float imaginary) { return {real, imaginary}; }
constexpr cuDoubleComplex cuComplexFloatToDouble(cuFloatComplex a) { return {a.x, a.y}; }
constexpr cuFloatComplex cuComplexDoubleToFloat(cuDoubleComplex a) {
  return {(float)a.x, (float)a.y};
}
