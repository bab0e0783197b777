/* <devbin/kernel.h> for the CPU, through GCC or clang. host_abi.h says how a block runs.
 *
 * The tool defines
 *   DEVBIN_DESCRIBED_IMAGE_  if the image has a devbin_image_, which host_support.h defines;
 *   DEVBIN_CHECKED_          if it is also a checked image;
 *   DEVBIN_PRIVATE_IDS_      if no function in another file can ask for the running thread. */
#ifndef DEVBIN_KERNEL_HOST_H_
#define DEVBIN_KERNEL_HOST_H_

#include <time.h>

#include "host_abi.h"

#ifndef DEVBIN_WAVE_SIZE
#define DEVBIN_WAVE_SIZE DEVBIN_HOST_LANES
#endif

/* To write the kernels' entry stubs, devbin first preprocesses C with DEVBIN_KERNEL unexpanded, or
 * compiles C++ with an alignment that marks the kernels among its symbols. */
#ifdef __cplusplus
#ifdef DEVBIN_FINDING_KERNELS_
#define DEVBIN_CXX_KERNEL_ __attribute__((used, aligned(2048)))
#else
#define DEVBIN_CXX_KERNEL_
#endif
#define DEVBIN_KERNEL DEVBIN_LINKAGE_ DEVBIN_CXX_KERNEL_
#elif !defined(DEVBIN_FINDING_KERNELS_)
#define DEVBIN_KERNEL
#endif
#define DEVBIN_FN
#define DEVBIN_GLOBAL __attribute__((visibility("default")))
#define DEVBIN_SHARED static __thread
#define DEVBIN_LAUNCH_BOUNDS(threads)
#define DEVBIN_INLINE_ static inline __attribute__((always_inline))

/* clang would keep a value in a register across a barrier, at which other threads change it. */
#ifdef __clang__
#undef __restrict
#define __restrict
#define __restrict__
#ifndef __cplusplus
#define restrict
#endif
#endif

/* No store through a pointer can change a static variable whose address is not taken. So in the
 * loop over a block, the compiler keeps these in registers. */
#if defined(DEVBIN_CHECKED_)
#define DEVBIN_STATE_ __attribute__((weak, visibility("hidden")))
#elif defined(DEVBIN_PRIVATE_IDS_)
#define DEVBIN_STATE_ static __attribute__((unused)) __thread
#else
#define DEVBIN_STATE_ __attribute__((weak, visibility("hidden"))) __thread
#endif

typedef struct devbin_ids_ {
  uint32_t x, y, z;
#ifdef __cplusplus
  template <typename Vector, uint32_t Vector::* = &Vector::z>
  operator Vector() const {
    return Vector{x, y, z};
  }
#endif
} devbin_ids_;

DEVBIN_STATE_ devbin_ids_ devbin_thread_ids_, devbin_block_ids_, devbin_block_sizes_,
    devbin_block_counts_;
/* The running thread is `devbin_stride_` bytes after the first for each earlier thread. */
DEVBIN_STATE_ const devbin_host_thread* devbin_first_;
DEVBIN_STATE_ size_t devbin_stride_;
DEVBIN_STATE_ bool devbin_has_waited_;

#define DEVBIN_AXIS_(ids, d) ((d) == 0 ? ids.x : (d) == 1 ? ids.y : ids.z)
#define DEVBIN_SET_IDS_(ids, from) (ids.x = (from)[0], ids.y = (from)[1], ids.z = (from)[2])

DEVBIN_INLINE_ uint32_t devbin_thread_id(int d) { return DEVBIN_AXIS_(devbin_thread_ids_, d); }
DEVBIN_INLINE_ uint32_t devbin_block_id(int d) { return DEVBIN_AXIS_(devbin_block_ids_, d); }
DEVBIN_INLINE_ uint32_t devbin_block_size(int d) { return DEVBIN_AXIS_(devbin_block_sizes_, d); }
DEVBIN_INLINE_ uint32_t devbin_block_count(int d) { return DEVBIN_AXIS_(devbin_block_counts_, d); }

DEVBIN_INLINE_ uint32_t devbin_flat_id_(void) {
  uint32_t row = devbin_thread_id(2) * devbin_block_size(1) + devbin_thread_id(1);
  return row * devbin_block_size(0) + devbin_thread_id(0);
}

DEVBIN_INLINE_ const devbin_host_thread* devbin_self_(void) {
  if (devbin_stride_ == 0) return devbin_first_;
  return (const devbin_host_thread*)(const void*)((const char*)devbin_first_ +
                                                  devbin_flat_id_() * devbin_stride_);
}

/* Other threads have run during a callback. */
DEVBIN_INLINE_ void devbin_resume_(const devbin_host_thread* self) {
  DEVBIN_SET_IDS_(devbin_thread_ids_, self->thread_id);
  devbin_first_ = self;
  devbin_stride_ = 0;
  devbin_has_waited_ = true;
}

/* The body of devbin_loop_K. If `call` has no barrier, the compiler removes the early return. */
#define DEVBIN_LOOP_(first, stride, call)                                              \
  const uint32_t* devbin_from_ = (first)->thread_id;                                   \
  const uint32_t devbin_x0_ = devbin_from_[0], devbin_y0_ = devbin_from_[1];           \
  const uint32_t devbin_x1_ = (stride) ? (first)->block_size[0] : devbin_x0_ + 1;      \
  const uint32_t devbin_y1_ = (stride) ? (first)->block_size[1] : devbin_y0_ + 1;      \
  const uint32_t devbin_z1_ = (stride) ? (first)->block_size[2] : devbin_from_[2] + 1; \
  DEVBIN_SET_IDS_(devbin_block_ids_, (first)->block_id);                               \
  DEVBIN_SET_IDS_(devbin_block_sizes_, (first)->block_size);                           \
  DEVBIN_SET_IDS_(devbin_block_counts_, (first)->block_count);                         \
  devbin_first_ = (first);                                                             \
  devbin_stride_ = (stride);                                                           \
  devbin_has_waited_ = false;                                                          \
  for (uint32_t devbin_z_ = devbin_from_[2]; devbin_z_ < devbin_z1_; ++devbin_z_) {    \
    devbin_thread_ids_.z = devbin_z_;                                                  \
    for (uint32_t devbin_y_ = devbin_y0_; devbin_y_ < devbin_y1_; ++devbin_y_) {       \
      devbin_thread_ids_.y = devbin_y_;                                                \
      for (uint32_t devbin_x_ = devbin_x0_; devbin_x_ < devbin_x1_; ++devbin_x_) {     \
        devbin_thread_ids_.x = devbin_x_;                                              \
        call;                                                                          \
        if (devbin_has_waited_) return;                                                \
      }                                                                                \
    }                                                                                  \
  }

#ifdef DEVBIN_DESCRIBED_IMAGE_
extern DEVBIN_GLOBAL devbin_host_image devbin_image_;
/* The tool makes each `extern __shared__` array another name for this one. */
extern __thread unsigned char devbin_dynamic_shared_[] __attribute__((visibility("hidden")));
DEVBIN_INLINE_ void* devbin_dynamic_shared_address_(void) { return devbin_dynamic_shared_; }
#else
DEVBIN_INLINE_ void* devbin_dynamic_shared_address_(void) { return devbin_first_->dynamic_shared; }
#endif

DEVBIN_INLINE_ void devbin_barrier(void) {
  const devbin_host_thread* self = devbin_self_();
#ifdef DEVBIN_CHECKED_
  devbin_image_.access(self, 0, 0, 0, 0, __builtin_return_address(0));
#endif
  self->barrier(self);
  devbin_resume_(self);
}
DEVBIN_INLINE_ void devbin_fence(void) { __atomic_thread_fence(__ATOMIC_SEQ_CST); }

DEVBIN_INLINE_ uint64_t devbin_timestamp(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (uint64_t)now.tv_sec * 1000000000u + (uint64_t)now.tv_nsec;
}

DEVBIN_INLINE_ uint32_t devbin_lane_count(void) { return DEVBIN_WAVE_SIZE; }
DEVBIN_INLINE_ uint32_t devbin_lane_id(void) { return devbin_flat_id_() % DEVBIN_WAVE_SIZE; }

/* Without a devbin_image_, the mask must hold every lane. */
DEVBIN_INLINE_ const uint64_t* devbin_exchange_(uint64_t mask, uint64_t value, uint64_t* active) {
  const devbin_host_thread* self = devbin_self_();
#ifdef DEVBIN_DESCRIBED_IMAGE_
  const uint64_t* values = devbin_image_.exchange_among(self, value, mask, active);
#else
  uint32_t lanes;
  const uint64_t* values = self->exchange(self, value, &lanes);
  *active = lanes & mask;
#endif
  devbin_resume_(self);
  return values;
}

/* The lanes in the exchange that offer `wanted`. */
DEVBIN_INLINE_ uint64_t devbin_lanes_with_(uint64_t mask, uint64_t value, uint64_t wanted) {
  uint64_t active, found = 0;
  const uint64_t* values = devbin_exchange_(mask, value, &active);
  for (uint32_t lane = 0; lane < DEVBIN_WAVE_SIZE; ++lane) {
    found |= (uint64_t)(values[lane] == wanted) << lane;
  }
  return found & active;
}

DEVBIN_INLINE_ uint64_t devbin_ballot_among_(uint64_t mask, bool condition) {
  return devbin_lanes_with_(mask, condition, 1);
}
DEVBIN_INLINE_ uint32_t devbin_shuffle_among_(uint64_t mask, uint32_t word, uint32_t lane) {
  uint64_t active;
  return (uint32_t)devbin_exchange_(mask, word, &active)[lane];
}
DEVBIN_INLINE_ void devbin_sync_among_(uint64_t mask) {
  uint64_t active;
  devbin_exchange_(mask, 0, &active);
}

/* A hash of the return addresses on the thread's stack. An optimizer merges and copies calls, so
 * the tool turns it off for a module that refers to this function. */
__attribute__((visibility("hidden"))) uint64_t devbin_call_path_(void) __asm__("devbin_call_path_");

/* The lanes that have stopped at the same place, through the same calls. */
DEVBIN_INLINE_ uint64_t devbin_active_lanes_(void) {
  const uint64_t path = devbin_call_path_();
  return devbin_lanes_with_(0, path, path);
}

DEVBIN_INLINE_ uint64_t devbin_ballot(bool condition) {
  return devbin_ballot_among_(~(uint64_t)0, condition);
}
DEVBIN_INLINE_ uint32_t devbin_shuffle_word_(uint32_t word, uint32_t lane) {
  return devbin_shuffle_among_(~(uint64_t)0, word, lane);
}

/* One exchange, and then the additions of lanes.h in the same order. */
#define devbin_lane_sum(v)                                                                       \
  __extension__({                                                                                \
    __typeof__(+(v)) devbin_own_ = (v), devbin_sums_[DEVBIN_WAVE_SIZE];                          \
    uint64_t devbin_word_ = 0, devbin_active_;                                                   \
    __builtin_memcpy(&devbin_word_, &devbin_own_, sizeof devbin_own_);                           \
    const uint64_t* devbin_all_ = devbin_exchange_(~(uint64_t)0, devbin_word_, &devbin_active_); \
    for (uint32_t devbin_at_ = 0; devbin_at_ < DEVBIN_WAVE_SIZE; ++devbin_at_) {                 \
      __builtin_memcpy(&devbin_sums_[devbin_at_], &devbin_all_[devbin_at_], sizeof devbin_own_); \
    }                                                                                            \
    for (uint32_t devbin_gap_ = DEVBIN_WAVE_SIZE / 2; devbin_gap_ != 0; devbin_gap_ /= 2) {      \
      for (uint32_t devbin_at_ = 0; devbin_at_ < devbin_gap_; ++devbin_at_) {                    \
        if (devbin_active_ >> (devbin_at_ + devbin_gap_) & 1)                                    \
          devbin_sums_[devbin_at_] += devbin_sums_[devbin_at_ + devbin_gap_];                    \
      }                                                                                          \
    }                                                                                            \
    devbin_own_ = devbin_sums_[0];                                                               \
    devbin_own_;                                                                                 \
  })

/* The check must not take an atomic operation for a plain write. */
#ifdef DEVBIN_CHECKED_
DEVBIN_STATE_ int devbin_atomic_depth_;
#define DEVBIN_ATOMICALLY_(p, operation)                                    \
  __extension__({                                                           \
    __typeof__(+*(p)) devbin_result_ = (++devbin_atomic_depth_, operation); \
    --devbin_atomic_depth_;                                                 \
    devbin_result_;                                                         \
  })
#else
#define DEVBIN_ATOMICALLY_(p, operation) operation
#endif

/* GCC has no atomic minimum or maximum, and no atomic sum of floats. */
#define DEVBIN_ATOMIC_UPDATE_(p, v, result)                                                 \
  DEVBIN_ATOMICALLY_(                                                                       \
      p, __extension__({                                                                    \
        __typeof__(&*(p)) devbin_address_ = (p);                                            \
        __typeof__(+*(p)) devbin_given_ = (v), devbin_old_, devbin_new_;                    \
        __atomic_load(devbin_address_, &devbin_old_, __ATOMIC_RELAXED);                     \
        do {                                                                                \
          devbin_new_ = (result);                                                           \
        } while (!__atomic_compare_exchange(devbin_address_, &devbin_old_, &devbin_new_, 1, \
                                            __ATOMIC_RELAXED, __ATOMIC_RELAXED));           \
        devbin_old_;                                                                        \
      }))
#define DEVBIN_ATOMIC_(op, p, v) DEVBIN_ATOMICALLY_(p, __atomic_##op(p, v, __ATOMIC_RELAXED))
#define devbin_atomic_add(p, v) DEVBIN_ATOMIC_UPDATE_(p, v, devbin_old_ + devbin_given_)
#define devbin_atomic_min(p, v) \
  DEVBIN_ATOMIC_UPDATE_(p, v, devbin_given_ < devbin_old_ ? devbin_given_ : devbin_old_)
#define devbin_atomic_max(p, v) \
  DEVBIN_ATOMIC_UPDATE_(p, v, devbin_given_ > devbin_old_ ? devbin_given_ : devbin_old_)
#define devbin_atomic_and(p, v) DEVBIN_ATOMIC_(fetch_and, p, v)
#define devbin_atomic_or(p, v) DEVBIN_ATOMIC_(fetch_or, p, v)
#define devbin_atomic_xor(p, v) DEVBIN_ATOMIC_(fetch_xor, p, v)
#define devbin_atomic_exchange(p, v) DEVBIN_ATOMIC_(exchange_n, p, v)
#define devbin_atomic_cas(p, expected, desired) \
  DEVBIN_ATOMICALLY_(p, __sync_val_compare_and_swap(p, expected, desired))

#ifdef __cplusplus
#include <stdio.h>
#else
int printf(const char* format, ...);
#endif

#endif /* DEVBIN_KERNEL_HOST_H_ */
