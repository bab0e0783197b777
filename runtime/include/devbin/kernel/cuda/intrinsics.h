// CUDA's integer, bit, floating-point and memory intrinsics.
#pragma once
#pragma GCC system_header

#define DEVBIN_MIN_MAX_(Result, A, B, smaller, larger)                                   \
  DEVBIN_INLINE_ __host__ Result min(A a, B b) { return smaller((Result)a, (Result)b); } \
  DEVBIN_INLINE_ __host__ Result max(A a, B b) { return larger((Result)a, (Result)b); }
#define DEVBIN_SMALLER_(a, b) (b < a ? b : a)
#define DEVBIN_LARGER_(a, b) (a < b ? b : a)
#define DEVBIN_INTEGER_MIN_MAX_(Result, A, B) \
  DEVBIN_MIN_MAX_(Result, A, B, DEVBIN_SMALLER_, DEVBIN_LARGER_)
#define DEVBIN_UNSIGNED_MIN_MAX_(T)                           \
  DEVBIN_INTEGER_MIN_MAX_(unsigned T, unsigned T, unsigned T) \
  DEVBIN_INTEGER_MIN_MAX_(unsigned T, T, unsigned T)          \
  DEVBIN_INTEGER_MIN_MAX_(unsigned T, unsigned T, T)
DEVBIN_INTEGER_MIN_MAX_(int, int, int)
DEVBIN_INTEGER_MIN_MAX_(long, long, long)
DEVBIN_INTEGER_MIN_MAX_(long long, long long, long long)
DEVBIN_UNSIGNED_MIN_MAX_(int)
DEVBIN_UNSIGNED_MIN_MAX_(long)
DEVBIN_UNSIGNED_MIN_MAX_(long long)
DEVBIN_MIN_MAX_(float, float, float, fminf, fmaxf)
DEVBIN_MIN_MAX_(double, double, double, fmin, fmax)
DEVBIN_MIN_MAX_(double, float, double, fmin, fmax)
DEVBIN_MIN_MAX_(double, double, float, fmin, fmax)
DEVBIN_INLINE_ unsigned umin(unsigned a, unsigned b) { return min(a, b); }
DEVBIN_INLINE_ unsigned umax(unsigned a, unsigned b) { return max(a, b); }
DEVBIN_INLINE_ long long llmin(long long a, long long b) { return min(a, b); }
DEVBIN_INLINE_ long long llmax(long long a, long long b) { return max(a, b); }
DEVBIN_INLINE_ unsigned long long ullmin(unsigned long long a, unsigned long long b) {
  return min(a, b);
}
DEVBIN_INLINE_ unsigned long long ullmax(unsigned long long a, unsigned long long b) {
  return max(a, b);
}

DEVBIN_INLINE_ int __popc(unsigned x) { return devbin_popcount(x); }
DEVBIN_INLINE_ int __popcll(unsigned long long x) { return devbin_popcount64(x); }
DEVBIN_INLINE_ int __clz(int x) { return devbin_clz(x); }
DEVBIN_INLINE_ int __clzll(long long x) { return devbin_clz64(x); }
DEVBIN_INLINE_ int __ffs(int x) { return __builtin_ffs(x); }
DEVBIN_INLINE_ int __ffsll(long long x) { return __builtin_ffsll(x); }
DEVBIN_INLINE_ unsigned __brev(unsigned x) { return devbin_bit_reverse(x); }
DEVBIN_INLINE_ unsigned long long __brevll(unsigned long long x) { return devbin_bit_reverse64(x); }

DEVBIN_INLINE_ unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  const uint64_t bytes = (uint64_t)high << 32 | low;
  unsigned result = 0;
  for (int i = 0; i < 4; ++i) result |= (bytes >> 8 * (selector >> 4 * i & 7) & 255) << 8 * i;
  return result;
}

DEVBIN_INLINE_ unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift) {
  return ((uint64_t)high << 32 | low) << min(shift, 32u) >> 32;
}
DEVBIN_INLINE_ unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned shift) {
  return ((uint64_t)high << 32 | low) >> min(shift, 32u);
}
DEVBIN_INLINE_ unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return __funnelshift_lc(low, high, shift & 31);
}
DEVBIN_INLINE_ unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return __funnelshift_rc(low, high, shift & 31);
}

DEVBIN_INLINE_ int __mul24(int a, int b) {
  return (unsigned)((int)((unsigned)a << 8) >> 8) * (unsigned)((int)((unsigned)b << 8) >> 8);
}
DEVBIN_INLINE_ unsigned __umul24(unsigned a, unsigned b) { return (a & 0xffffff) * (b & 0xffffff); }
DEVBIN_INLINE_ int __mulhi(int a, int b) { return (int64_t)a * b >> 32; }
DEVBIN_INLINE_ unsigned __umulhi(unsigned a, unsigned b) { return (uint64_t)a * b >> 32; }
DEVBIN_INLINE_ long long __mul64hi(long long a, long long b) { return (__int128)a * b >> 64; }
DEVBIN_INLINE_ unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return (unsigned __int128)a * b >> 64;
}
DEVBIN_INLINE_ int __hadd(int a, int b) { return ((int64_t)a + b) >> 1; }
DEVBIN_INLINE_ int __rhadd(int a, int b) { return ((int64_t)a + b + 1) >> 1; }
DEVBIN_INLINE_ unsigned __uhadd(unsigned a, unsigned b) { return ((uint64_t)a + b) >> 1; }
DEVBIN_INLINE_ unsigned __urhadd(unsigned a, unsigned b) { return ((uint64_t)a + b + 1) >> 1; }
DEVBIN_INLINE_ unsigned __sad(int a, int b, unsigned sum) {
  return sum + max(a, b) - (unsigned)min(a, b);
}
DEVBIN_INLINE_ unsigned __usad(unsigned a, unsigned b, unsigned sum) {
  return sum + max(a, b) - min(a, b);
}

template <typename Byte>
DEVBIN_INLINE_ unsigned devbin_dot_(unsigned a, unsigned b, unsigned sum) {
  for (int shift = 0; shift < 32; shift += 8) sum += (Byte)(a >> shift) * (Byte)(b >> shift);
  return sum;
}
DEVBIN_INLINE_ int __dp4a(int a, int b, int sum) { return devbin_dot_<int8_t>(a, b, sum); }
DEVBIN_INLINE_ unsigned __dp4a(unsigned a, unsigned b, unsigned sum) {
  return devbin_dot_<uint8_t>(a, b, sum);
}

// An operation on each byte (NAME4) or each 16 bits (NAME2) of a word.
#define DEVBIN_PACKED_IN_(name, Part, result)                            \
  DEVBIN_INLINE_ unsigned name(unsigned first, unsigned second) {        \
    constexpr int kBits = 8 * sizeof(Part);                              \
    constexpr int low = std::numeric_limits<Part>::min();                \
    constexpr int high = std::numeric_limits<Part>::max();               \
    unsigned word = 0;                                                   \
    for (int shift = 0; shift < 32; shift += kBits) {                    \
      const int a = (Part)(first >> shift), b = (Part)(second >> shift); \
      word |= ((unsigned)(result) & (unsigned)(high - low)) << shift;    \
    }                                                                    \
    return word;                                                         \
  }
#define DEVBIN_PACKED_(name, kind, result)      \
  DEVBIN_PACKED_IN_(name##4, kind##8_t, result) \
  DEVBIN_PACKED_IN_(name##2, kind##16_t, result)
#define DEVBIN_PACKED_BOTH_(name, result) \
  DEVBIN_PACKED_(name##s, int, result) DEVBIN_PACKED_(name##u, uint, result)
DEVBIN_PACKED_(__vadd, uint, a + b)
DEVBIN_PACKED_(__vsub, uint, a - b)
DEVBIN_PACKED_(__vaddss, int, min(max(a + b, low), high))
DEVBIN_PACKED_(__vaddus, uint, min(a + b, high))
DEVBIN_PACKED_(__vsubss, int, min(max(a - b, low), high))
DEVBIN_PACKED_(__vsubus, uint, max(a - b, 0))
DEVBIN_PACKED_(__vcmpeq, uint, -(a == b))
DEVBIN_PACKED_(__vcmpne, uint, -(a != b))
DEVBIN_PACKED_BOTH_(__vcmplt, -(a < b))
DEVBIN_PACKED_BOTH_(__vcmple, -(a <= b))
DEVBIN_PACKED_BOTH_(__vcmpgt, -(a > b))
DEVBIN_PACKED_BOTH_(__vcmpge, -(a >= b))
DEVBIN_PACKED_(__vseteq, uint, a == b)
DEVBIN_PACKED_(__vsetne, uint, a != b)
DEVBIN_PACKED_BOTH_(__vsetlt, a < b)
DEVBIN_PACKED_BOTH_(__vsetle, a <= b)
DEVBIN_PACKED_BOTH_(__vsetgt, a > b)
DEVBIN_PACKED_BOTH_(__vsetge, a >= b)
DEVBIN_PACKED_BOTH_(__vmin, min(a, b))
DEVBIN_PACKED_BOTH_(__vmax, max(a, b))
DEVBIN_PACKED_BOTH_(__vabsdiff, max(a, b) - min(a, b))

// <cmath> has no overloads of these for float. As templates they leave an integer to the double
// one.
#define DEVBIN_FOR_FLOAT_(name, float_name)                                  \
  template <typename T, std::enable_if_t<std::is_same_v<T, float>, int> = 0> \
  DEVBIN_INLINE_ float name(T x) {                                           \
    return float_name(x);                                                    \
  }
DEVBIN_FOR_FLOAT_(rsqrt, rsqrtf)
DEVBIN_FOR_FLOAT_(rcbrt, rcbrtf)
DEVBIN_FOR_FLOAT_(exp10, exp10f)
DEVBIN_FOR_FLOAT_(sinpi, sinpif)
DEVBIN_FOR_FLOAT_(cospi, cospif)
DEVBIN_FOR_FLOAT_(erfinv, erfinvf)
DEVBIN_FOR_FLOAT_(erfcinv, erfcinvf)
DEVBIN_FOR_FLOAT_(normcdf, normcdff)
DEVBIN_FOR_FLOAT_(normcdfinv, normcdfinvf)
DEVBIN_FOR_FLOAT_(j0, j0f)
DEVBIN_FOR_FLOAT_(j1, j1f)
DEVBIN_FOR_FLOAT_(y0, y0f)
DEVBIN_FOR_FLOAT_(y1, y1f)

// These are never fused with another operation. clang's own for AMD may be, so they are renamed.
#ifdef __clang__
#define DEVBIN_UNFUSED_ _Pragma("clang fp contract(off)")
#else
#define DEVBIN_UNFUSED_  // The tool passes -ffp-contract=off.
#endif
#define DEVBIN_ROUNDED_(name, op)               \
  template <typename T>                         \
  DEVBIN_INLINE_ T devbin_##name##_(T a, T b) { \
    DEVBIN_UNFUSED_ return a op b;              \
  }
DEVBIN_ROUNDED_(add, +)
DEVBIN_ROUNDED_(subtract, -)
DEVBIN_ROUNDED_(multiply, *)
DEVBIN_ROUNDED_(divide, /)
#define __fadd_rn devbin_add_<float>
#define __fsub_rn devbin_subtract_<float>
#define __fmul_rn devbin_multiply_<float>
#define __fdiv_rn devbin_divide_<float>
#define __frcp_rn(x) devbin_divide_<float>(1, x)
#define __fsqrt_rn __builtin_sqrtf
#define __fmaf_rn __builtin_fmaf
#define __dadd_rn devbin_add_<double>
#define __dsub_rn devbin_subtract_<double>
#define __dmul_rn devbin_multiply_<double>
#define __ddiv_rn devbin_divide_<double>
#define __drcp_rn(x) devbin_divide_<double>(1, x)
#define __dsqrt_rn __builtin_sqrt
#define __fma_rn __builtin_fma

// A NaN gives 0.
DEVBIN_INLINE_ float devbin_saturate_(float x) { return x > 1 ? 1 : x > 0 ? x : 0; }
#define __saturatef devbin_saturate_

// The cache hints have no effect.
#define DEVBIN_LOAD_(name)               \
  template <typename T>                  \
  DEVBIN_INLINE_ T name(const T* from) { \
    return *from;                        \
  }
#define DEVBIN_STORE_(name)                                      \
  template <typename T>                                          \
  DEVBIN_INLINE_ void name(T* to, std::common_type_t<T> value) { \
    *to = value;                                                 \
  }
DEVBIN_LOAD_(__ldg)
DEVBIN_LOAD_(__ldca)
DEVBIN_LOAD_(__ldcs)
DEVBIN_LOAD_(__ldlu)
DEVBIN_STORE_(__stwb)
DEVBIN_STORE_(__stcs)

DEVBIN_INLINE_ void __threadfence() { devbin_fence(); }
DEVBIN_INLINE_ void __nanosleep(unsigned) {}
