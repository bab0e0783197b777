/* Kernels in C or C++, from one source for AMD and NVIDIA GPUs and the CPU. See docs/kernels.md.
 *
 *   #include <devbin/kernel.h>
 *
 *   DEVBIN_KERNEL void saxpy(float a, const float* x, float* y, uint32_t n) {
 *     uint64_t i = devbin_global_id(0);
 *     if (i < n) y[i] = a * x[i] + y[i];
 *   }
 *
 * Declarations
 *   DEVBIN_KERNEL  a function that the host launches
 *   DEVBIN_FN      a function that kernels call; add `static` to keep it to one file
 *   DEVBIN_SHARED  a variable of which each block has its own, not initialised
 *   DEVBIN_GLOBAL  a variable in device memory, which the host can look up by name
 *   DEVBIN_LAUNCH_BOUNDS(n)  after DEVBIN_KERNEL: a block has at most n threads
 *
 * Ids, for a dimension d from 0 to 2
 *   uint32_t devbin_thread_id(d), devbin_block_id(d), devbin_block_size(d), devbin_block_count(d)
 *   uint64_t devbin_global_id(d)
 *
 * The block and the device
 *   void devbin_barrier()          waits for the block, and makes its writes visible within it
 *   void devbin_fence()            orders this thread's accesses, as the whole device sees them
 *   void* devbin_dynamic_shared()  the shared bytes that the launch asked for, aligned to 16
 *   uint64_t devbin_timestamp()    ticks of a steady clock that the whole device shares
 *
 * Atomics: relaxed and device-wide, on 32 and 64-bit integers. Each returns the old value.
 *   devbin_atomic_add(p, v), which also takes float and double
 *   devbin_atomic_min, _max, _and, _or, _xor and _exchange(p, v)
 *   devbin_atomic_cas(p, expected, desired)
 *
 * printf() works too. Lane operations are in kernel/lanes.h, C's math functions in kernel/math.h,
 * bit operations in kernel/bits.h, and 16-bit floats in kernel/float16.h.
 * Names that end in '_' are private. */
#ifndef DEVBIN_KERNEL_H_
#define DEVBIN_KERNEL_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The tool defines DEVBIN_CXX_SOURCE_ for a .cc file, where a kernel may be a template. */
#if defined(__cplusplus) && !defined(DEVBIN_CXX_SOURCE_)
#define DEVBIN_LINKAGE_ extern "C"
#else
#define DEVBIN_LINKAGE_
#endif

#if defined(__NVCC__)
#include "kernel/nvcc.h"
#elif defined(__AMDGPU__)
#include "kernel/amdgpu.h"
#elif defined(__NVPTX__)
#include "kernel/nvptx.h"
#else
#include "kernel/host.h"
#endif

#include "kernel/bits.h"
#include "kernel/float16.h"
#include "kernel/lanes.h"
#include "kernel/math.h"

#if defined(__cplusplus) && (!defined(__HIP__) || defined(DEVBIN_KERNEL_CUDA_H_))
extern "C++" {
/* Converts to any pointer, as void* does in C. */
struct devbin_any_pointer_ {
  void* address;
  template <typename T>
  DEVBIN_FN operator T*() const {
    return static_cast<T*>(address);
  }
};
}
#else
typedef void* devbin_any_pointer_;
#endif

DEVBIN_INLINE_ devbin_any_pointer_ devbin_dynamic_shared(void) {
  devbin_any_pointer_ pointer = {devbin_dynamic_shared_address_()};
  return pointer;
}

DEVBIN_INLINE_ uint64_t devbin_global_id(int d) {
  return (uint64_t)devbin_block_id(d) * devbin_block_size(d) + devbin_thread_id(d);
}

#endif /* DEVBIN_KERNEL_H_ */
