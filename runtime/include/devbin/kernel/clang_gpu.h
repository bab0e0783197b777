/* The part of <devbin/kernel.h> that clang's AMDGPU and NVPTX targets have in common. */
#ifndef DEVBIN_KERNEL_CLANG_GPU_H_
#define DEVBIN_KERNEL_CLANG_GPU_H_

#ifdef __HIP__
#define DEVBIN_KERNEL DEVBIN_LINKAGE_ __attribute__((global))
#define DEVBIN_FN __attribute__((device))
#define DEVBIN_GLOBAL __attribute__((device))
#define DEVBIN_SHARED __attribute__((shared))
#define DEVBIN_DYNAMIC_SHARED_ extern __attribute__((shared, aligned(16)))
#else
/* Loaders find only what is exported. Both vendors number shared memory as address space 3. */
#define DEVBIN_KERNEL __attribute__((DEVBIN_CONVENTION_, visibility("protected")))
#define DEVBIN_FN
#define DEVBIN_GLOBAL __attribute__((visibility("protected")))
#define DEVBIN_SHARED static __attribute__((address_space(3), loader_uninitialized))
#define DEVBIN_DYNAMIC_SHARED_ extern __attribute__((address_space(3), aligned(16)))
#endif

#define DEVBIN_INLINE_ static inline DEVBIN_FN __attribute__((always_inline))

DEVBIN_DYNAMIC_SHARED_ unsigned char devbin_dynamic_shared_[];

DEVBIN_INLINE_ void* devbin_dynamic_shared_address_(void) { return (void*)devbin_dynamic_shared_; }

#define DEVBIN_ATOMIC_(op, p, v) __scoped_atomic_##op(p, v, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE)
#define devbin_atomic_add(p, v) DEVBIN_ATOMIC_(fetch_add, p, v)
#define devbin_atomic_min(p, v) DEVBIN_ATOMIC_(fetch_min, p, v)
#define devbin_atomic_max(p, v) DEVBIN_ATOMIC_(fetch_max, p, v)
#define devbin_atomic_and(p, v) DEVBIN_ATOMIC_(fetch_and, p, v)
#define devbin_atomic_or(p, v) DEVBIN_ATOMIC_(fetch_or, p, v)
#define devbin_atomic_xor(p, v) DEVBIN_ATOMIC_(fetch_xor, p, v)
#define devbin_atomic_exchange(p, v) DEVBIN_ATOMIC_(exchange_n, p, v)
#define devbin_atomic_cas(p, expected, desired)                                       \
  __extension__({                                                                     \
    __typeof__(+*(p)) devbin_old_ = (expected);                                       \
    __scoped_atomic_compare_exchange_n(p, &devbin_old_, desired, 0, __ATOMIC_RELAXED, \
                                       __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);      \
    devbin_old_;                                                                      \
  })

#endif /* DEVBIN_KERNEL_CLANG_GPU_H_ */
