/* Kernels in C, from one source for AMD and NVIDIA GPUs and the CPU. See docs/kernels.md.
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
 * Lane operations are in kernel/lanes.h, and C's math functions in kernel/math.h.
 * Names that end in '_' are private. */
#ifndef DEVBIN_KERNEL_H_
#define DEVBIN_KERNEL_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if defined(__NVCC__)
#include "kernel/nvcc.h"
#elif defined(__AMDGPU__)
#include "kernel/amdgpu.h"
#elif defined(__NVPTX__)
#include "kernel/nvptx.h"
#else
#include "kernel/host.h"
#endif

#include "kernel/lanes.h"
#include "kernel/math.h"

DEVBIN_INLINE_ uint64_t devbin_global_id(int d) {
  return (uint64_t)devbin_block_id(d) * devbin_block_size(d) + devbin_thread_id(d);
}

#endif /* DEVBIN_KERNEL_H_ */
