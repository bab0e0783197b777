/* <devbin/kernel.h> for the CPU, through GCC or clang. host_abi.h says how a block runs. */
#ifndef DEVBIN_KERNEL_HOST_H_
#define DEVBIN_KERNEL_HOST_H_

#include <time.h>

#include "host_abi.h"

/* To write the kernels' entry stubs, devbin preprocesses a source with this macro unexpanded. */
#ifndef DEVBIN_FINDING_KERNELS_
#define DEVBIN_KERNEL
#endif
#define DEVBIN_FN
#define DEVBIN_GLOBAL __attribute__((visibility("default")))
#define DEVBIN_SHARED static __thread
#define DEVBIN_INLINE_ static inline __attribute__((always_inline))

/* The running thread. Others run during a callback, so each caller of one sets it again. */
__attribute__((weak, visibility("hidden"))) __thread const devbin_host_thread* devbin_self_;

DEVBIN_INLINE_ uint32_t devbin_thread_id(int d) { return devbin_self_->thread_id[d]; }
DEVBIN_INLINE_ uint32_t devbin_block_id(int d) { return devbin_self_->block_id[d]; }
DEVBIN_INLINE_ uint32_t devbin_block_size(int d) { return devbin_self_->block_size[d]; }
DEVBIN_INLINE_ uint32_t devbin_block_count(int d) { return devbin_self_->block_count[d]; }
DEVBIN_INLINE_ void* devbin_dynamic_shared(void) { return devbin_self_->dynamic_shared; }

DEVBIN_INLINE_ void devbin_barrier(void) {
  const devbin_host_thread* self = devbin_self_;
  self->barrier(self);
  devbin_self_ = self;
}
DEVBIN_INLINE_ void devbin_fence(void) { __atomic_thread_fence(__ATOMIC_SEQ_CST); }

DEVBIN_INLINE_ uint64_t devbin_timestamp(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (uint64_t)now.tv_sec * 1000000000u + (uint64_t)now.tv_nsec;
}

DEVBIN_INLINE_ uint32_t devbin_lane_count(void) { return DEVBIN_HOST_LANES; }
DEVBIN_INLINE_ uint32_t devbin_lane_id(void) {
  uint32_t row = devbin_thread_id(2) * devbin_block_size(1) + devbin_thread_id(1);
  return (row * devbin_block_size(0) + devbin_thread_id(0)) % DEVBIN_HOST_LANES;
}

DEVBIN_INLINE_ const uint64_t* devbin_exchange_(uint64_t value, uint32_t* active) {
  const devbin_host_thread* self = devbin_self_;
  const uint64_t* values = self->exchange(self, value, active);
  devbin_self_ = self;
  return values;
}

DEVBIN_INLINE_ uint64_t devbin_ballot(bool condition) {
  uint32_t active;
  const uint64_t* values = devbin_exchange_(condition, &active);
  uint64_t votes = 0;
  for (uint32_t lane = 0; lane < DEVBIN_HOST_LANES; ++lane) {
    if (active >> lane & 1) votes |= values[lane] << lane;
  }
  return votes;
}

DEVBIN_INLINE_ uint32_t devbin_shuffle_word_(uint32_t word, uint32_t lane) {
  uint32_t active;
  return (uint32_t)devbin_exchange_(word, &active)[lane];
}

/* GCC has no atomic minimum or maximum, and no atomic sum of floats. */
#define DEVBIN_ATOMIC_UPDATE_(p, v, result)                                             \
  __extension__({                                                                       \
    __typeof__(&*(p)) devbin_address_ = (p);                                            \
    __typeof__(+*(p)) devbin_given_ = (v), devbin_old_, devbin_new_;                    \
    __atomic_load(devbin_address_, &devbin_old_, __ATOMIC_RELAXED);                     \
    do {                                                                                \
      devbin_new_ = (result);                                                           \
    } while (!__atomic_compare_exchange(devbin_address_, &devbin_old_, &devbin_new_, 1, \
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED));           \
    devbin_old_;                                                                        \
  })
#define devbin_atomic_add(p, v) DEVBIN_ATOMIC_UPDATE_(p, v, devbin_old_ + devbin_given_)
#define devbin_atomic_min(p, v) \
  DEVBIN_ATOMIC_UPDATE_(p, v, devbin_given_ < devbin_old_ ? devbin_given_ : devbin_old_)
#define devbin_atomic_max(p, v) \
  DEVBIN_ATOMIC_UPDATE_(p, v, devbin_given_ > devbin_old_ ? devbin_given_ : devbin_old_)
#define devbin_atomic_and(p, v) __atomic_fetch_and(p, v, __ATOMIC_RELAXED)
#define devbin_atomic_or(p, v) __atomic_fetch_or(p, v, __ATOMIC_RELAXED)
#define devbin_atomic_xor(p, v) __atomic_fetch_xor(p, v, __ATOMIC_RELAXED)
#define devbin_atomic_exchange(p, v) __atomic_exchange_n(p, v, __ATOMIC_RELAXED)
#define devbin_atomic_cas(p, expected, desired) __sync_val_compare_and_swap(p, expected, desired)

#endif /* DEVBIN_KERNEL_HOST_H_ */
