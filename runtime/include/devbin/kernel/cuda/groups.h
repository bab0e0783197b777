// <cooperative_groups.h>, with its reduce.h and scan.h: blocks, and groups within a warp.
#pragma once
#pragma GCC system_header

namespace cooperative_groups {

DEVBIN_INLINE_ unsigned devbin_block_rank_() {
  return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}
DEVBIN_INLINE_ unsigned devbin_block_threads_() { return blockDim.x * blockDim.y * blockDim.z; }

// A mask of 0 stands for the whole block.
class thread_group {
 public:
  explicit constexpr thread_group(devbin_mask_ mask) : mask_(mask) {}

  DEVBIN_METHOD_ void sync() const { mask_ == 0 ? __syncthreads() : __syncwarp(mask_); }
  DEVBIN_METHOD_ unsigned thread_rank() const {
    return mask_ == 0 ? devbin_block_rank_()
                      : __popcll(mask_ & ((1ull << devbin_warp_lane_()) - 1));
  }
  DEVBIN_METHOD_ unsigned size() const {
    return mask_ == 0 ? devbin_block_threads_() : __popcll(mask_);
  }
  DEVBIN_METHOD_ unsigned num_threads() const { return size(); }

 protected:
  devbin_mask_ mask_;
};

struct thread_block : thread_group {
  constexpr thread_block() : thread_group(0) {}

  DEVBIN_INLINE_ void sync() { __syncthreads(); }
  DEVBIN_INLINE_ unsigned thread_rank() { return devbin_block_rank_(); }
  DEVBIN_INLINE_ unsigned size() { return devbin_block_threads_(); }
  DEVBIN_INLINE_ unsigned num_threads() { return size(); }
  DEVBIN_INLINE_ dim3 group_index() { return blockIdx; }
  DEVBIN_INLINE_ dim3 thread_index() { return threadIdx; }
  DEVBIN_INLINE_ dim3 group_dim() { return blockDim; }
  DEVBIN_INLINE_ dim3 dim_threads() { return blockDim; }
};

struct grid_group {
  static void sync() = delete;  // Synchronizing a grid is not covered.
  DEVBIN_INLINE_ unsigned long long num_blocks() {
    return 1ull * gridDim.x * gridDim.y * gridDim.z;
  }
  DEVBIN_INLINE_ unsigned long long block_rank() {
    return (1ull * blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  }
  DEVBIN_INLINE_ unsigned long long thread_rank() {
    return block_rank() * devbin_block_threads_() + devbin_block_rank_();
  }
  DEVBIN_INLINE_ unsigned long long size() { return num_blocks() * devbin_block_threads_(); }
  DEVBIN_INLINE_ unsigned long long num_threads() { return size(); }
  DEVBIN_INLINE_ dim3 block_index() { return blockIdx; }
  DEVBIN_INLINE_ dim3 dim_blocks() { return gridDim; }
  DEVBIN_INLINE_ dim3 group_dim() { return gridDim; }
};

DEVBIN_INLINE_ devbin_mask_ devbin_tile_mask_(unsigned size) {
  return (devbin_mask_)(~0ull >> (64 - size) << (devbin_warp_lane_() & -size));
}

template <unsigned Size, typename Parent = void>
class thread_block_tile : public thread_group {
  static_assert(Size > 0 && Size <= warpSize && (Size & (Size - 1)) == 0,
                "a tile must be a power of two, and no larger than a warp");

 public:
  DEVBIN_METHOD_ thread_block_tile(unsigned rank, unsigned count)
      : thread_group(devbin_tile_mask_(Size)), rank_(rank), count_(count) {}
  template <typename Other>
  DEVBIN_METHOD_ thread_block_tile(const thread_block_tile<Size, Other>& other)
      : thread_block_tile(other.meta_group_rank(), other.meta_group_size()) {}

  static constexpr unsigned size() { return Size; }
  static constexpr unsigned num_threads() { return Size; }
  DEVBIN_INLINE_ unsigned thread_rank() { return devbin_warp_lane_() % Size; }
  DEVBIN_METHOD_ unsigned meta_group_rank() const { return rank_; }
  DEVBIN_METHOD_ unsigned meta_group_size() const { return count_; }

  DEVBIN_METHOD_ void sync() const { __syncwarp(mask_); }
  DEVBIN_METHOD_ int any(int condition) const { return __any_sync(mask_, condition); }
  DEVBIN_METHOD_ int all(int condition) const { return __all_sync(mask_, condition); }
  DEVBIN_METHOD_ devbin_mask_ ballot(int condition) const {
    return own_bits(__ballot_sync(mask_, condition));
  }
  template <typename T>
  DEVBIN_METHOD_ devbin_mask_ match_any(T value) const {
    return own_bits(__match_any_sync(mask_, value));
  }
  template <typename T>
  DEVBIN_METHOD_ devbin_mask_ match_all(T value, int& all_equal) const {
    return own_bits(__match_all_sync(mask_, value, &all_equal));
  }
  template <typename T>
  DEVBIN_METHOD_ T shfl(T value, int rank) const {
    return __shfl_sync(mask_, value, rank, Size);
  }
  template <typename T>
  DEVBIN_METHOD_ T shfl_up(T value, unsigned delta) const {
    return __shfl_up_sync(mask_, value, delta, Size);
  }
  template <typename T>
  DEVBIN_METHOD_ T shfl_down(T value, unsigned delta) const {
    return __shfl_down_sync(mask_, value, delta, Size);
  }
  template <typename T>
  DEVBIN_METHOD_ T shfl_xor(T value, unsigned bits) const {
    return __shfl_xor_sync(mask_, value, bits, Size);
  }

 private:
  DEVBIN_INLINE_ devbin_mask_ own_bits(devbin_mask_ bits) {
    return bits >> (devbin_warp_lane_() & -Size);
  }

  unsigned rank_, count_;
};

struct coalesced_group : thread_group {
  using thread_group::thread_group;

  DEVBIN_METHOD_ int any(int condition) const { return __any_sync(mask_, condition); }
  DEVBIN_METHOD_ int all(int condition) const { return __all_sync(mask_, condition); }
  DEVBIN_METHOD_ devbin_mask_ ballot(int condition) const {
    return by_rank(__ballot_sync(mask_, condition));
  }
  template <typename T>
  DEVBIN_METHOD_ devbin_mask_ match_any(T value) const {
    return by_rank(__match_any_sync(mask_, value));
  }
  template <typename T>
  DEVBIN_METHOD_ devbin_mask_ match_all(T value, int& all_equal) const {
    return by_rank(__match_all_sync(mask_, value, &all_equal));
  }
  template <typename T>
  DEVBIN_METHOD_ T shfl(T value, unsigned rank) const {
    uint64_t rest = mask_;
    for (rank %= size(); rank != 0; --rank) rest &= rest - 1;
    return devbin_warp_shuffle_(mask_, value, devbin_ctz64(rest));
  }
  template <typename T>
  DEVBIN_METHOD_ T shfl_up(T value, unsigned delta) const {
    return shfl(value, thread_rank() - (thread_rank() >= delta ? delta : 0));
  }
  template <typename T>
  DEVBIN_METHOD_ T shfl_down(T value, unsigned delta) const {
    return shfl(value, thread_rank() + (thread_rank() + delta < size() ? delta : 0));
  }

 private:
  DEVBIN_METHOD_ devbin_mask_ by_rank(devbin_mask_ lanes) const {
    devbin_mask_ ranks = 0;
    for (; lanes != 0; lanes &= lanes - 1)
      ranks |= (devbin_mask_)1 << __popcll(mask_ & ((lanes & -lanes) - 1));
    return ranks;
  }
};

DEVBIN_INLINE_ thread_block this_thread_block() { return {}; }
DEVBIN_INLINE_ grid_group this_grid() { return {}; }
DEVBIN_INLINE_ coalesced_group coalesced_threads() { return coalesced_group(__activemask()); }

template <unsigned Size, typename Parent>
DEVBIN_INLINE_ thread_block_tile<Size, Parent> tiled_partition(const Parent& parent) {
  return {parent.thread_rank() / Size, (parent.size() + Size - 1) / Size};
}
template <typename Parent, typename = std::enable_if_t<!std::is_same_v<Parent, coalesced_group>>>
DEVBIN_INLINE_ thread_group tiled_partition(const Parent& parent, unsigned size) {
  if (size == 0 || size > warpSize || (size & (size - 1)) != 0) __trap();
  // The last tile may be short.
  const unsigned lanes = min(size, parent.size() - (parent.thread_rank() & -size));
  return thread_group((devbin_mask_)(~0ull >> (64 - lanes) << (devbin_warp_lane_() & -size)));
}

template <typename Group>
DEVBIN_INLINE_ void sync(const Group& group) {
  group.sync();
}
template <typename Group>
DEVBIN_INLINE_ auto thread_rank(const Group& group) {
  return group.thread_rank();
}
template <typename Group>
DEVBIN_INLINE_ auto group_size(const Group& group) {
  return group.size();
}

// `less` and `greater` return a value, unlike those in std.
#define DEVBIN_OPERATION_(name, result)                            \
  template <typename T>                                            \
  struct name {                                                    \
    DEVBIN_METHOD_ T operator()(T a, T b) const { return result; } \
  };
DEVBIN_OPERATION_(plus, a + b)
DEVBIN_OPERATION_(less, b < a ? b : a)
DEVBIN_OPERATION_(greater, a < b ? b : a)
DEVBIN_OPERATION_(bit_and, a& b)
DEVBIN_OPERATION_(bit_or, a | b)
DEVBIN_OPERATION_(bit_xor, a ^ b)

template <typename Group, typename T, typename Operation = plus<T>>
DEVBIN_INLINE_ T inclusive_scan(const Group& group, T value, Operation operation = {}) {
  for (unsigned gap = 1; gap < group.size(); gap *= 2) {
    const T before = group.shfl_up(value, gap);
    if (group.thread_rank() >= gap) value = operation(value, before);
  }
  return value;
}
template <typename Group, typename T, typename Operation = plus<T>>
DEVBIN_INLINE_ T exclusive_scan(const Group& group, T value, Operation operation = {}) {
  value = group.shfl_up(inclusive_scan(group, value, operation), 1);
  return group.thread_rank() == 0 ? T{} : value;
}

template <unsigned Size, typename Parent, typename T, typename Operation>
DEVBIN_INLINE_ T reduce(const thread_block_tile<Size, Parent>& tile, T value, Operation operation) {
  for (unsigned gap = Size / 2; gap != 0; gap /= 2)
    value = operation(value, tile.shfl_xor(value, gap));
  return value;
}
template <typename T, typename Operation>
DEVBIN_INLINE_ T reduce(const coalesced_group& group, T value, Operation operation) {
  return group.shfl(inclusive_scan(group, value, operation), group.size() - 1);
}

}  // namespace cooperative_groups
