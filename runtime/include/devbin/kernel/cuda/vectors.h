// CUDA's vector types, with its sizes and alignments.
#pragma once
#pragma GCC system_header

#define DEVBIN_VECTORS_(name, T)                                                \
  struct name##1 { T x; };                                                      \
  struct alignas(2 * sizeof(T)) name##2 { T x, y; };                            \
  struct name##3 { T x, y, z; };                                                \
  struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; }; \
  constexpr name##1 make_##name##1(T x) { return {x}; }                         \
  constexpr name##2 make_##name##2(T x, T y) { return {x, y}; }                 \
  constexpr name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }         \
  constexpr name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }

DEVBIN_VECTORS_(char, signed char)
DEVBIN_VECTORS_(uchar, unsigned char)
DEVBIN_VECTORS_(short, short)
DEVBIN_VECTORS_(ushort, unsigned short)
DEVBIN_VECTORS_(int, int)
DEVBIN_VECTORS_(uint, unsigned)
DEVBIN_VECTORS_(long, long)
DEVBIN_VECTORS_(ulong, unsigned long)
DEVBIN_VECTORS_(longlong, long long)
DEVBIN_VECTORS_(ulonglong, unsigned long long)
DEVBIN_VECTORS_(float, float)
DEVBIN_VECTORS_(double, double)

struct dim3 {
  unsigned x, y, z;
  constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
  constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
  constexpr operator uint3() const { return {x, y, z}; }
};

DEVBIN_INLINE_ int __dp4a(char4 a, char4 b, int sum) {
  return __dp4a(devbin_bit_cast_<int>(a), devbin_bit_cast_<int>(b), sum);
}
DEVBIN_INLINE_ unsigned __dp4a(uchar4 a, uchar4 b, unsigned sum) {
  return __dp4a(devbin_bit_cast_<unsigned>(a), devbin_bit_cast_<unsigned>(b), sum);
}
