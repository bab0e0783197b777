/* <devbin/kernel.h> for AMD GPUs, in C or HIP. */
#ifndef DEVBIN_KERNEL_AMDGPU_H_
#define DEVBIN_KERNEL_AMDGPU_H_

#define DEVBIN_CONVENTION_ amdgpu_kernel
#include "clang_gpu.h"

#if defined(__HIP__) || __clang_major__ >= 22
#define DEVBIN_LAUNCH_BOUNDS(threads) __attribute__((amdgpu_flat_work_group_size(1, threads)))
#else
#define DEVBIN_LAUNCH_BOUNDS(threads) /* Older releases reject that attribute in C. */
#endif

#define DEVBIN_AXIS_(name, d)                 \
  ((d) == 0   ? __builtin_amdgcn_##name##_x() \
   : (d) == 1 ? __builtin_amdgcn_##name##_y() \
              : __builtin_amdgcn_##name##_z())

DEVBIN_INLINE_ uint32_t devbin_thread_id(int d) { return DEVBIN_AXIS_(workitem_id, d); }
DEVBIN_INLINE_ uint32_t devbin_block_id(int d) { return DEVBIN_AXIS_(workgroup_id, d); }
DEVBIN_INLINE_ uint32_t devbin_block_size(int d) { return DEVBIN_AXIS_(workgroup_size, d); }
/* AMD counts a grid in threads. */
DEVBIN_INLINE_ uint32_t devbin_block_count(int d) {
  return DEVBIN_AXIS_(grid_size, d) / devbin_block_size(d);
}

/* s_barrier alone orders no memory. */
DEVBIN_INLINE_ void devbin_barrier(void) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
DEVBIN_INLINE_ void devbin_fence(void) { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent"); }
DEVBIN_INLINE_ uint64_t devbin_timestamp(void) { return __builtin_readsteadycounter(); }

DEVBIN_INLINE_ uint32_t devbin_lane_count(void) { return __builtin_amdgcn_wavefrontsize(); }
DEVBIN_INLINE_ uint32_t devbin_lane_id(void) {
  uint32_t low = __builtin_amdgcn_mbcnt_lo(~0u, 0u);
  return devbin_lane_count() == 64 ? __builtin_amdgcn_mbcnt_hi(~0u, low) : low;
}
/* In a wave of 32, the upper half is zero. */
DEVBIN_INLINE_ uint64_t devbin_ballot(bool condition) {
  return __builtin_amdgcn_ballot_w64(condition);
}
/* ds_bpermute addresses lanes in bytes. */
DEVBIN_INLINE_ uint32_t devbin_permute_(uint32_t word, uint32_t lane) {
#if !defined(__GFX9__) && !defined(__GFX12__)
  /* The instruction stays within each half of a wave of 64, but for a uniform lane LLVM replaces it
   * with v_readlane, which does not. Both agree on a lane in this thread's own half. */
  if (devbin_lane_count() == 64) lane = (lane & 31) | (devbin_lane_id() & 32);
#endif
  return (uint32_t)__builtin_amdgcn_ds_bpermute((int)(lane * 4), (int)word);
}
DEVBIN_INLINE_ uint32_t devbin_shuffle_word_(uint32_t word, uint32_t lane) {
  uint32_t result = devbin_permute_(word, lane);
#if !defined(__GFX9__) && !defined(__GFX12__)
  /* On gfx10 and gfx11 it stays within each half of a wave of 64. */
  if (devbin_lane_count() == 32) return result;
  bool crosses = (lane ^ devbin_lane_id()) >= 32;
#ifdef __GFX11__
  /* This swaps the halves, but a lane that has ended passes nothing on. */
  if (devbin_ballot(true) == ~(uint64_t)0) {
    uint32_t other = devbin_permute_(__builtin_amdgcn_permlane64(word), lane);
    return crosses ? other : result;
  }
#endif
  /* v_readlane reaches any lane, one at a time. */
  for (uint64_t waiting = devbin_ballot(crosses); waiting != 0;) {
    uint32_t from = (uint32_t)__builtin_amdgcn_readlane(lane, __builtin_ctzll(waiting));
    uint32_t value = (uint32_t)__builtin_amdgcn_readlane(word, from);
    result = lane == from ? value : result;
    waiting &= ~devbin_ballot(lane == from);
  }
#endif
  return result;
}

/* A wave runs in lockstep, so the lanes of a mask are already here. */
DEVBIN_INLINE_ uint64_t devbin_ballot_among_(uint64_t mask, bool condition) {
  return devbin_ballot(condition) & mask;
}
DEVBIN_INLINE_ uint32_t devbin_shuffle_among_(uint64_t mask, uint32_t word, uint32_t lane) {
  (void)mask;
  return devbin_shuffle_word_(word, lane);
}
DEVBIN_INLINE_ void devbin_sync_among_(uint64_t mask) {
  (void)mask;
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}
DEVBIN_INLINE_ uint64_t devbin_active_lanes_(void) { return devbin_ballot(true); }

#ifndef __HIP__
#include "amdgpu_printf.h"
#endif

#define DEVBIN_FLOAT_SYMBOL_(name) "__ocml_" #name "_f32"
#define DEVBIN_DOUBLE_SYMBOL_(name) "__ocml_" #name "_f64"

#endif /* DEVBIN_KERNEL_AMDGPU_H_ */
