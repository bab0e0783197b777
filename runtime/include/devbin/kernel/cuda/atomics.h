// CUDA's atomic functions. They are overloads, not templates, so that sources can add their own.
#pragma once
#pragma GCC system_header

#include "conversions.h"

// Replaces a value with `update(value)`, and returns the old one.
template <typename T, typename Update>
DEVBIN_INLINE_ T devbin_atomic_update_(T* address, Update update) {
  using Word = devbin_word_of_<sizeof(T)>;
  Word* word = (Word*)address;
  Word old = DEVBIN_ATOMICALLY_(word, __atomic_load_n(word, __ATOMIC_RELAXED));
  for (;;) {
    const Word next = devbin_bit_cast_<Word, T>(update(devbin_bit_cast_<T>(old)));
    if (DEVBIN_ATOMICALLY_(word, __atomic_compare_exchange_n(word, &old, next, false,
                                                             __ATOMIC_RELAXED, __ATOMIC_RELAXED)))
      return devbin_bit_cast_<T>(old);
  }
}

#define DEVBIN_CUDA_ATOMIC_(name, T, result)          \
  DEVBIN_INLINE_ T name(T* p, T v) { return result; } \
  DEVBIN_INLINE_ T name##_block(T* p, T v) { return result; }
#define DEVBIN_CUDA_CAS_(T, result)                                    \
  DEVBIN_INLINE_ T atomicCAS(T* p, T expected, T v) { return result; } \
  DEVBIN_INLINE_ T atomicCAS_block(T* p, T expected, T v) { return result; }
#define DEVBIN_ORDERED_ATOMICS_(T)                           \
  DEVBIN_CUDA_ATOMIC_(atomicMin, T, devbin_atomic_min(p, v)) \
  DEVBIN_CUDA_ATOMIC_(atomicMax, T, devbin_atomic_max(p, v)) \
  DEVBIN_CUDA_ATOMIC_(atomicAnd, T, devbin_atomic_and(p, v)) \
  DEVBIN_CUDA_ATOMIC_(atomicOr, T, devbin_atomic_or(p, v))   \
  DEVBIN_CUDA_ATOMIC_(atomicXor, T, devbin_atomic_xor(p, v))
#define DEVBIN_INTEGER_ATOMICS_(T)                                 \
  DEVBIN_ORDERED_ATOMICS_(T)                                       \
  DEVBIN_CUDA_ATOMIC_(atomicAdd, T, devbin_atomic_add(p, v))       \
  DEVBIN_CUDA_ATOMIC_(atomicExch, T, devbin_atomic_exchange(p, v)) \
  DEVBIN_CUDA_CAS_(T, devbin_atomic_cas(p, expected, v))

DEVBIN_INTEGER_ATOMICS_(int)
DEVBIN_INTEGER_ATOMICS_(unsigned)
DEVBIN_INTEGER_ATOMICS_(unsigned long long)
DEVBIN_ORDERED_ATOMICS_(long long)
DEVBIN_CUDA_ATOMIC_(atomicSub, int, atomicAdd(p, (int)(0u - v)))
DEVBIN_CUDA_ATOMIC_(atomicSub, unsigned, atomicAdd(p, 0u - v))
DEVBIN_CUDA_ATOMIC_(atomicAdd, float, devbin_atomic_add(p, v))
DEVBIN_CUDA_ATOMIC_(atomicExch, float, __int_as_float(atomicExch((int*)p, __float_as_int(v))))
// For older GPUs, sources define this one themselves.
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 600
DEVBIN_CUDA_ATOMIC_(atomicAdd, double, devbin_atomic_add(p, v))
#endif
DEVBIN_CUDA_ATOMIC_(atomicInc, unsigned,
                    devbin_atomic_update_(p, [=](unsigned old) { return old >= v ? 0 : old + 1; }))
DEVBIN_CUDA_ATOMIC_(atomicDec, unsigned, devbin_atomic_update_(p, [=](unsigned old) {
                      return old == 0 || old > v ? v : old - 1;
                    }))
DEVBIN_CUDA_CAS_(unsigned short, devbin_atomic_update_(p, [=](unsigned short old) {
                   return old == expected ? v : old;
                 }))
