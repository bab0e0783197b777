// CUDA's barriers and warp functions. A CUDA warp always has 32 lanes, so a wave of 64 holds two.
// In HIP a warp is the whole wave.
#pragma once
#pragma GCC system_header

#ifdef DEVBIN_HIP_SOURCE_
static constexpr int warpSize = DEVBIN_WAVE_SIZE;
using devbin_mask_ = unsigned long long;
#else
static constexpr int warpSize = 32;
using devbin_mask_ = unsigned;
#endif

DEVBIN_INLINE_ void __syncthreads() { devbin_barrier(); }

DEVBIN_INLINE_ int __syncthreads_count(int condition) {
  DEVBIN_SHARED int count;
  devbin_barrier();
  count = 0;
  devbin_barrier();
  if (condition) atomicAdd(&count, 1);
  devbin_barrier();
  return count;
}
DEVBIN_INLINE_ int __syncthreads_or(int condition) { return __syncthreads_count(condition) != 0; }
DEVBIN_INLINE_ int __syncthreads_and(int condition) { return __syncthreads_count(!condition) == 0; }

DEVBIN_INLINE_ unsigned devbin_warp_lane_() { return devbin_lane_id() % warpSize; }
// The wave's lane at which this warp begins.
DEVBIN_INLINE_ unsigned devbin_warp_start_() {
  return warpSize == DEVBIN_WAVE_SIZE ? 0 : devbin_lane_id() & 32;
}
DEVBIN_INLINE_ uint64_t devbin_in_wave_(devbin_mask_ mask) {
  return (uint64_t)mask << devbin_warp_start_();
}

DEVBIN_INLINE_ void __syncwarp(devbin_mask_ mask = ~(devbin_mask_)0) {
  devbin_sync_among_(devbin_in_wave_(mask));
}
DEVBIN_INLINE_ devbin_mask_ __activemask() {
  return devbin_active_lanes_() >> devbin_warp_start_();
}
DEVBIN_INLINE_ devbin_mask_ __ballot_sync(devbin_mask_ mask, int condition) {
  return devbin_ballot_among_(devbin_in_wave_(mask), condition) >> devbin_warp_start_();
}
DEVBIN_INLINE_ int __any_sync(devbin_mask_ mask, int condition) {
  return __ballot_sync(mask, condition) != 0;
}
DEVBIN_INLINE_ int __all_sync(devbin_mask_ mask, int condition) {
  return __ballot_sync(mask, !condition) == 0;
}
DEVBIN_INLINE_ int __uni_sync(devbin_mask_ mask, int condition) {
  return !(__any_sync(mask, condition) & __any_sync(mask, !condition));
}

// CUDA's shuffles are overloads, so they promote a small integer.
template <typename T>
using devbin_shuffled_ =
    std::conditional_t<std::is_integral_v<T> && sizeof(T) < sizeof(int), int, T>;

template <typename T>
DEVBIN_INLINE_ T devbin_warp_shuffle_(devbin_mask_ mask, T value, unsigned lane) {
  uint32_t words[(sizeof(T) + 3) / 4] = {};
  __builtin_memcpy(words, (void*)&value, sizeof value);
  for (uint32_t& word : words) {
    word = devbin_shuffle_among_(devbin_in_wave_(mask), word, devbin_warp_start_() + lane);
  }
  __builtin_memcpy((void*)&value, words, sizeof value);
  return value;
}

// `width` divides the warp into parts. A lane that has no source in its part keeps its own value.
template <typename T>
DEVBIN_INLINE_ devbin_shuffled_<T> __shfl_sync(devbin_mask_ mask, T value, int source,
                                               int width = warpSize) {
  const unsigned lane = (devbin_warp_lane_() & -width) | (source & (width - 1));
  return devbin_warp_shuffle_(mask, value, lane % warpSize);
}
template <typename T>
DEVBIN_INLINE_ devbin_shuffled_<T> __shfl_up_sync(devbin_mask_ mask, T value, unsigned delta,
                                                  int width = warpSize) {
  const unsigned own = devbin_warp_lane_(), step = delta % warpSize;
  return devbin_warp_shuffle_(mask, value, (own & (width - 1)) >= step ? own - step : own);
}
template <typename T>
DEVBIN_INLINE_ devbin_shuffled_<T> __shfl_down_sync(devbin_mask_ mask, T value, unsigned delta,
                                                    int width = warpSize) {
  const unsigned own = devbin_warp_lane_(), lane = own + delta % warpSize;
  return devbin_warp_shuffle_(mask, value, lane <= (own | (width - 1)) % warpSize ? lane : own);
}
template <typename T>
DEVBIN_INLINE_ devbin_shuffled_<T> __shfl_xor_sync(devbin_mask_ mask, T value, int bits,
                                                   int width = warpSize) {
  const unsigned own = devbin_warp_lane_(), lane = own ^ (bits & (warpSize - 1));
  return devbin_warp_shuffle_(mask, value, lane <= (own | (width - 1)) ? lane : own);
}

// Calls `visit(lane, value)` for each lane of the mask that has not exited, in order.
template <typename T, typename Visit>
DEVBIN_INLINE_ void devbin_each_lane_(devbin_mask_ mask, T value, Visit visit) {
  for (uint64_t rest = __ballot_sync(mask, 1); rest != 0; rest &= rest - 1) {
    const unsigned lane = devbin_ctz64(rest);
    visit(lane, devbin_warp_shuffle_(mask, value, lane));
  }
}

template <typename T>
DEVBIN_INLINE_ devbin_mask_ __match_any_sync(devbin_mask_ mask, T value) {
  uint64_t own = 0;
  __builtin_memcpy(&own, &value, sizeof value);
  devbin_mask_ equal = 0;
  devbin_each_lane_(
      mask, devbin_word_of_<sizeof(T) <= 4 ? 4 : 8>(own),
      [&](unsigned lane, uint64_t other) { equal |= devbin_mask_(other == own) << lane; });
  return equal;
}
template <typename T>
DEVBIN_INLINE_ devbin_mask_ __match_all_sync(devbin_mask_ mask, T value, int* all_equal) {
  const devbin_mask_ equal = __match_any_sync(mask, value);
  *all_equal = equal == __ballot_sync(mask, 1);
  return *all_equal ? mask : 0;
}

#define DEVBIN_REDUCE_(name, T, start, next)                                     \
  DEVBIN_INLINE_ T name(devbin_mask_ mask, T value) {                            \
    T all = start;                                                               \
    devbin_each_lane_(mask, value, [&](unsigned, T other) { all = (T)(next); }); \
    return all;                                                                  \
  }
DEVBIN_REDUCE_(__reduce_add_sync, int, 0, (unsigned)all + other)
DEVBIN_REDUCE_(__reduce_add_sync, unsigned, 0, all + other)
DEVBIN_REDUCE_(__reduce_min_sync, int, value, other < all ? other : all)
DEVBIN_REDUCE_(__reduce_min_sync, unsigned, value, other < all ? other : all)
DEVBIN_REDUCE_(__reduce_max_sync, int, value, other > all ? other : all)
DEVBIN_REDUCE_(__reduce_max_sync, unsigned, value, other > all ? other : all)
DEVBIN_REDUCE_(__reduce_and_sync, unsigned, value, all& other)
DEVBIN_REDUCE_(__reduce_or_sync, unsigned, value, all | other)
DEVBIN_REDUCE_(__reduce_xor_sync, unsigned, 0, all ^ other)
