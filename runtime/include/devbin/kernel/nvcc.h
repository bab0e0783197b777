/* <devbin/kernel.h> for NVIDIA GPUs, through nvcc, which reads C as C++. */
#ifndef DEVBIN_KERNEL_NVCC_H_
#define DEVBIN_KERNEL_NVCC_H_

#define DEVBIN_KERNEL DEVBIN_LINKAGE_ __global__
#define DEVBIN_FN __device__
#define DEVBIN_GLOBAL __device__
#define DEVBIN_SHARED __shared__
#define DEVBIN_LAUNCH_BOUNDS(threads) __launch_bounds__(threads)
#define DEVBIN_INLINE_ static __device__ __forceinline__ __attribute__((unused))

#include "ptx.h"

#define DEVBIN_AXIS_(name, d) ((d) == 0 ? name.x : (d) == 1 ? name.y : name.z)

DEVBIN_INLINE_ uint32_t devbin_thread_id(int d) { return DEVBIN_AXIS_(threadIdx, d); }
DEVBIN_INLINE_ uint32_t devbin_block_id(int d) { return DEVBIN_AXIS_(blockIdx, d); }
DEVBIN_INLINE_ uint32_t devbin_block_size(int d) { return DEVBIN_AXIS_(blockDim, d); }
DEVBIN_INLINE_ uint32_t devbin_block_count(int d) { return DEVBIN_AXIS_(gridDim, d); }

DEVBIN_INLINE_ void devbin_barrier(void) { __syncthreads(); }

DEVBIN_INLINE_ uint64_t devbin_ballot(bool condition) { return __ballot_sync(~0u, condition); }
DEVBIN_INLINE_ uint32_t devbin_shuffle_word_(uint32_t word, uint32_t lane) {
  return __shfl_sync(~0u, word, (int)lane);
}

extern __shared__ __align__(16) unsigned char devbin_dynamic_shared_[];

DEVBIN_INLINE_ void* devbin_dynamic_shared_address_(void) { return devbin_dynamic_shared_; }

/* devbin compiles a C source inside extern "C", where templates are not allowed. */
extern "C++" {

/* CUDA's atomics do not take `long` (int64_t). `bits` is used if the sign is irrelevant. */
template <typename T>
struct devbin_atomic_types_ {
  typedef T value, bits, ordered;
};
template <>
struct devbin_atomic_types_<long> {
  typedef long value;
  typedef unsigned long long bits;
  typedef long long ordered;
};
template <>
struct devbin_atomic_types_<long long> : devbin_atomic_types_<long> {};
template <>
struct devbin_atomic_types_<unsigned long> {
  typedef unsigned long value;
  typedef unsigned long long bits, ordered;
};
template <typename T>
struct devbin_atomic_types_<volatile T> : devbin_atomic_types_<T> {};

#define DEVBIN_VALUE_ typename devbin_atomic_types_<T>::value
#define DEVBIN_ATOMIC_(name, function, kind)                       \
  template <typename T>                                            \
  DEVBIN_INLINE_ DEVBIN_VALUE_ name(T* address, DEVBIN_VALUE_ v) { \
    typedef typename devbin_atomic_types_<T>::kind Word;           \
    return (DEVBIN_VALUE_)function((Word*)address, (Word)v);       \
  }
DEVBIN_ATOMIC_(devbin_atomic_add, atomicAdd, bits)
DEVBIN_ATOMIC_(devbin_atomic_min, atomicMin, ordered)
DEVBIN_ATOMIC_(devbin_atomic_max, atomicMax, ordered)
DEVBIN_ATOMIC_(devbin_atomic_and, atomicAnd, bits)
DEVBIN_ATOMIC_(devbin_atomic_or, atomicOr, bits)
DEVBIN_ATOMIC_(devbin_atomic_xor, atomicXor, bits)
DEVBIN_ATOMIC_(devbin_atomic_exchange, atomicExch, bits)

template <typename T>
DEVBIN_INLINE_ DEVBIN_VALUE_ devbin_atomic_cas(T* address, DEVBIN_VALUE_ expected,
                                               DEVBIN_VALUE_ desired) {
  typedef typename devbin_atomic_types_<T>::bits Word;
  return (DEVBIN_VALUE_)atomicCAS((Word*)address, (Word)expected, (Word)desired);
}
}

#endif /* DEVBIN_KERNEL_NVCC_H_ */
