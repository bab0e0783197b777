/* Lane operations of <devbin/kernel.h>. A wave has devbin_lane_count() lanes, 32 or 64, and
 * devbin_lane_id() is this thread's. Each lane that has not ended must make the same call.
 *
 *   uint64_t devbin_ballot(c)       a bit for each lane where c holds
 *   bool devbin_any(c), devbin_all(c)
 *   devbin_shuffle(v, lane)         that lane's v; the number wraps at the wave's size
 *   devbin_shuffle_xor(v, mask)     the v of lane id ^ mask
 *   devbin_shuffle_up(v, delta)     of lane id - delta; if there is none, this lane's
 *   devbin_shuffle_down(v, delta)   of lane id + delta; likewise
 *   devbin_lane_sum(v)              in each lane, the wave's sum; its last lanes may have ended
 *
 * v is any arithmetic type of up to 8 bytes. The v of a lane that has ended is not defined. */
#ifndef DEVBIN_KERNEL_LANES_H_
#define DEVBIN_KERNEL_LANES_H_

DEVBIN_INLINE_ bool devbin_any(bool condition) { return devbin_ballot(condition) != 0; }
DEVBIN_INLINE_ bool devbin_all(bool condition) { return devbin_ballot(!condition) == 0; }

DEVBIN_INLINE_ void devbin_shuffle_bytes_(void* value, size_t size, uint32_t lane) {
  uint32_t words[2] = {0, 0};
  lane &= devbin_lane_count() - 1;
  __builtin_memcpy(words, value, size);
  words[0] = devbin_shuffle_word_(words[0], lane);
  if (size > sizeof words[0]) words[1] = devbin_shuffle_word_(words[1], lane);
  __builtin_memcpy(value, words, size);
}

/* With unsigned arithmetic, a negative lane is also past the end. */
DEVBIN_INLINE_ uint32_t devbin_lane_at_(uint32_t offset) {
  uint32_t lane = devbin_lane_id() + offset;
  return lane < devbin_lane_count() ? lane : devbin_lane_id();
}

#define devbin_shuffle(v, lane)                                        \
  __extension__({                                                      \
    __typeof__(+(v)) devbin_value_ = (v);                              \
    devbin_shuffle_bytes_(&devbin_value_, sizeof devbin_value_, lane); \
    devbin_value_;                                                     \
  })
#define devbin_shuffle_xor(v, mask) devbin_shuffle(v, devbin_lane_id() ^ (mask))
#define devbin_shuffle_up(v, delta) devbin_shuffle(v, devbin_lane_at_(0u - (delta)))
#define devbin_shuffle_down(v, delta) devbin_shuffle(v, devbin_lane_at_(delta))

#ifndef devbin_lane_sum
#define devbin_lane_sum(v)                                                                     \
  __extension__({                                                                              \
    __typeof__(+(v)) devbin_sum_ = (v);                                                        \
    uint64_t devbin_above_ = devbin_ballot(true) >> devbin_lane_id();                          \
    for (uint32_t devbin_gap_ = devbin_lane_count() / 2; devbin_gap_ != 0; devbin_gap_ /= 2) { \
      __typeof__(devbin_sum_) devbin_other_ = devbin_shuffle_down(devbin_sum_, devbin_gap_);   \
      if (devbin_above_ >> devbin_gap_ & 1) devbin_sum_ += devbin_other_;                      \
    }                                                                                          \
    devbin_shuffle(devbin_sum_, 0);                                                            \
  })
#endif

#endif /* DEVBIN_KERNEL_LANES_H_ */
