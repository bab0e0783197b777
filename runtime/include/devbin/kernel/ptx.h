/* The part of <devbin/kernel.h> for NVIDIA GPUs that clang and nvcc share: inline PTX. */
#ifndef DEVBIN_KERNEL_PTX_H_
#define DEVBIN_KERNEL_PTX_H_

DEVBIN_INLINE_ void devbin_fence(void) { __asm__ volatile("membar.gl;" ::: "memory"); }

DEVBIN_INLINE_ uint64_t devbin_timestamp(void) {
  uint64_t nanoseconds;
  __asm__ volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
  return nanoseconds;
}

DEVBIN_INLINE_ uint32_t devbin_lane_count(void) { return 32; }

DEVBIN_INLINE_ uint32_t devbin_lane_id(void) {
  uint32_t lane;
  __asm__("mov.u32 %0, %%laneid;" : "=r"(lane));
  return lane;
}

#endif /* DEVBIN_KERNEL_PTX_H_ */
