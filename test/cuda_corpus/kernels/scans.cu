// Prefix sums, stream compaction and sorting.
#include <cuda_runtime.h>

#include <cstdint>

constexpr unsigned kAllLanes = 0xffffffffu;
constexpr int kWarpSize = 32;

// An extern array cannot have several types under one name.
template <typename T>
struct SharedMemory;

template <>
struct SharedMemory<int> {
  __device__ int* get() {
    extern __shared__ int shared_ints[];
    return shared_ints;
  }
};

template <>
struct SharedMemory<float> {
  __device__ float* get() {
    extern __shared__ float shared_floats[];
    return shared_floats;
  }
};

namespace scan {

struct Add {
  template <typename T>
  __device__ T operator()(T a, T b) const {
    return a + b;
  }
};

struct Max {
  template <typename T>
  __device__ T operator()(T a, T b) const {
    return max(a, b);
  }
};

template <typename T, typename Op>
__global__ void hillis_steele(const T* in, T* out) {
  T* buffer = SharedMemory<T>().get();
  const int n = blockDim.x, t = threadIdx.x;
  int side = 0;
  buffer[t] = in[blockIdx.x * n + t];
  __syncthreads();
  for (int offset = 1; offset < n; offset *= 2) {
    const T* from = buffer + side * n;
    side ^= 1;
    buffer[side * n + t] = t >= offset ? Op()(from[t - offset], from[t]) : from[t];
    __syncthreads();
  }
  out[blockIdx.x * n + t] = buffer[side * n + t];
}

template __global__ void hillis_steele<int, Add>(const int*, int*);
template __global__ void hillis_steele<float, Max>(const float*, float*);

#define PADDED(i) ((i) + ((i) >> 5))

// Exclusive, with two elements for each thread.
__global__ void blelloch(unsigned* data, unsigned* totals) {
  extern __shared__ unsigned tree[];
  const int t = threadIdx.x, n = 2 * blockDim.x;
  data += blockIdx.x * n;
  tree[PADDED(2 * t)] = data[2 * t];
  tree[PADDED(2 * t + 1)] = data[2 * t + 1];

  for (int stride = 1; stride < n; stride *= 2) {
    __syncthreads();
    int right = (t + 1) * 2 * stride - 1;
    if (right < n) tree[PADDED(right)] += tree[PADDED(right - stride)];
  }
  if (t == 0) {
    totals[blockIdx.x] = tree[PADDED(n - 1)];
    tree[PADDED(n - 1)] = 0;
  }
  for (int stride = n / 2; stride > 0; stride /= 2) {
    __syncthreads();
    int right = (t + 1) * 2 * stride - 1;
    if (right < n) {
      unsigned left = tree[PADDED(right - stride)];
      tree[PADDED(right - stride)] = tree[PADDED(right)];
      tree[PADDED(right)] += left;
    }
  }
  __syncthreads();
  data[2 * t] = tree[PADDED(2 * t)];
  data[2 * t + 1] = tree[PADDED(2 * t + 1)];
}

template <int Width = kWarpSize>
__device__ __forceinline__ int warp_inclusive(int v) {
  const int lane = threadIdx.x & (Width - 1);
#pragma unroll
  for (int offset = 1; offset < Width; offset <<= 1) {
    int below = __shfl_up_sync(kAllLanes, v, offset, Width);
    if (lane >= offset) v += below;
  }
  return v;
}

__global__ void __launch_bounds__(1024) with_shuffles(const int* in, int* out) {
  __shared__ int warp_totals[kWarpSize];
  const int lane = threadIdx.x & 31, warp = threadIdx.x >> 5;
  const int i = blockIdx.x * blockDim.x + threadIdx.x;

  int v = warp_inclusive(in[i]);
  if (lane == 31) warp_totals[warp] = v;
  __syncthreads();
  if (warp == 0) warp_totals[lane] = warp_inclusive(lane < blockDim.x / 32 ? warp_totals[lane] : 0);
  __syncthreads();
  out[i] = warp > 0 ? v + warp_totals[warp - 1] : v;
}

// For each element, the sum of those after it in its group of 16.
__global__ void suffixes_of_16(const int* in, int* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  int v = warp_inclusive<16>(in[i]);
  out[i] = __shfl_sync(kAllLanes, v, 15, 16) - v;
}

}  // namespace scan

// One block keeps the positive values, in order.
extern "C" __global__ void compact_positive(const float* in, float* out, int* count, int n) {
  __shared__ int warp_counts[32];
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  int written = 0;

  for (int base = 0; base < n; base += blockDim.x) {
    const int i = base + threadIdx.x;
    const bool keep = i < n && in[i] > 0.0f;
    const unsigned votes = __ballot_sync(kAllLanes, keep);
    if (lane == 0) warp_counts[warp] = __popc(votes);
    __syncthreads();

    int position = written + __popc(votes & ((1u << lane) - 1));
    for (int w = 0; w < warp; w++) position += warp_counts[w];
    if (keep) out[position] = in[i];
    written += __syncthreads_count(keep);
  }
  if (threadIdx.x == 0) *count = written;
}

// Each warp appends to its own list of 32 places. One lane reserves the room.
extern "C" __global__ void append_multiples(const int* in, int* out, int* count, int divisor,
                                            int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const int lane = threadIdx.x & 31;
  const bool keep = i < n && in[i] % divisor == 0;
  const unsigned keepers = __ballot_sync(kAllLanes, keep);
  if (!keep) return;

  const int leader = __ffs(keepers) - 1;
  int base = 0;
  if (lane == leader) base = i / 32 * 32 + atomicAdd(&count[i / 32], __popc(keepers));
  base = __shfl_sync(keepers, base, leader);
  out[base + __popc(keepers & ((1u << lane) - 1))] = in[i];
}

namespace sort {

template <typename T>
__device__ inline void exchange(T& a, T& b) {
  T old = a;
  a = b;
  b = old;
}

template <typename Key, typename Value>
__global__ void bitonic(Key* keys, Value* values) {
  extern __shared__ __align__(sizeof(double)) char storage[];
  const unsigned n = blockDim.x, t = threadIdx.x;
  Key* k = reinterpret_cast<Key*>(storage);
  Value* v = reinterpret_cast<Value*>(k + n);
  k[t] = keys[blockIdx.x * n + t];
  v[t] = values[blockIdx.x * n + t];
  __syncthreads();

  for (unsigned size = 2; size <= n; size <<= 1) {
    for (unsigned stride = size >> 1; stride > 0; stride >>= 1) {
      const unsigned partner = t ^ stride;
      if (partner > t && (k[t] > k[partner]) == ((t & size) == 0)) {
        exchange(k[t], k[partner]);
        exchange(v[t], v[partner]);
      }
      __syncthreads();
    }
  }
  keys[blockIdx.x * n + t] = k[t];
  values[blockIdx.x * n + t] = v[t];
}

template __global__ void bitonic<float, uint16_t>(float*, uint16_t*);

__global__ void within_warps(unsigned long long* data) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const int lane = threadIdx.x & (warpSize - 1);
  unsigned long long v = data[i];
  for (int size = 2; size <= warpSize; size *= 2) {
    for (int stride = size / 2; stride > 0; stride /= 2) {
      unsigned long long other = __shfl_xor_sync(kAllLanes, v, stride);
      bool ascending = (lane & size) == 0, is_lower = (lane & stride) == 0;
      v = ascending == is_lower ? min(v, other) : max(v, other);
    }
  }
  data[i] = v;
}

// A radix sort of 32 bytes for each warp. Warps do not wait for each other.
__global__ void radix_bytes(uint8_t* data) {
  __shared__ uint8_t slots[4][32];
  const unsigned lane = threadIdx.x, below = (1u << lane) - 1;
  const int i = (blockIdx.x * blockDim.y + threadIdx.y) * 32 + lane;
  uint8_t key = data[i];
  for (int bit = 0; bit < 8; bit++) {
    const bool set = (key >> bit) & 1;
    const unsigned ones = __ballot_sync(kAllLanes, set);
    slots[threadIdx.y][set ? __popc(~ones) + __popc(ones & below) : __popc(~ones & below)] = key;
    __syncwarp();
    key = slots[threadIdx.y][lane];
    __syncwarp();
  }
  data[i] = key;
}

}  // namespace sort
