/* <devbin/kernel.h> for NVIDIA GPUs, through clang. */
#ifndef DEVBIN_KERNEL_NVPTX_H_
#define DEVBIN_KERNEL_NVPTX_H_

#define DEVBIN_CONVENTION_ nvptx_kernel
#include "clang_gpu.h"
#include "ptx.h"

#define DEVBIN_LAUNCH_BOUNDS(threads) /* clang has this attribute only for CUDA. */
#define printf(...) __builtin_printf(__VA_ARGS__)

#define DEVBIN_AXIS_(name, d)                               \
  (uint32_t)((d) == 0   ? __nvvm_read_ptx_sreg_##name##_x() \
             : (d) == 1 ? __nvvm_read_ptx_sreg_##name##_y() \
                        : __nvvm_read_ptx_sreg_##name##_z())

DEVBIN_INLINE_ uint32_t devbin_thread_id(int d) { return DEVBIN_AXIS_(tid, d); }
DEVBIN_INLINE_ uint32_t devbin_block_id(int d) { return DEVBIN_AXIS_(ctaid, d); }
DEVBIN_INLINE_ uint32_t devbin_block_size(int d) { return DEVBIN_AXIS_(ntid, d); }
DEVBIN_INLINE_ uint32_t devbin_block_count(int d) { return DEVBIN_AXIS_(nctaid, d); }

DEVBIN_INLINE_ void devbin_barrier(void) { __syncthreads(); }

/* A full mask waits for each lane that has not ended. */
DEVBIN_INLINE_ uint64_t devbin_ballot(bool condition) {
  return __nvvm_vote_ballot_sync(~0u, condition);
}
DEVBIN_INLINE_ uint32_t devbin_shuffle_word_(uint32_t word, uint32_t lane) {
  return (uint32_t)__nvvm_shfl_sync_idx_i32(~0u, (int)word, (int)lane, 31);
}

#define DEVBIN_FLOAT_SYMBOL_(name) "__nv_" #name "f"
#define DEVBIN_DOUBLE_SYMBOL_(name) "__nv_" #name

#endif /* DEVBIN_KERNEL_NVPTX_H_ */
