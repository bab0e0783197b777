#include <assert.h>
#include <cuda_runtime.h>
#include <stdio.h>

#include <cfloat>
#include <cstdint>

#define FULL_MASK 0xffffffff

template <typename T>
__global__ void block_sum(const T* in, T* sums, unsigned int n) {
  extern __shared__ __align__(8) unsigned char memory[];
  T* partial = reinterpret_cast<T*>(memory);
  unsigned int tid = threadIdx.x;
  unsigned int i = blockIdx.x * blockDim.x + tid;
  assert((blockDim.x & (blockDim.x - 1)) == 0);

  partial[tid] = i < n ? in[i] : T(0);
  __syncthreads();
  for (unsigned int s = blockDim.x / 2; s > 0; s >>= 1) {
    if (tid < s) partial[tid] += partial[tid + s];
    __syncthreads();
  }
  if (tid == 0) sums[blockIdx.x] = partial[0];
}

template __global__ void block_sum<int>(const int*, int*, unsigned int);
template __global__ void block_sum<float>(const float*, float*, unsigned int);
template __global__ void block_sum<double>(const double*, double*, unsigned int);

// The last steps run in one warp, with no block barrier.
template <unsigned int BlockSize>
__global__ void __launch_bounds__(BlockSize, 2) sum_unrolled(const int* in, int* sums, int n) {
  static_assert(BlockSize >= 64, "the last warp reads 64 values");
  __shared__ int partial[BlockSize];
  const unsigned int tid = threadIdx.x;

  int sum = 0;
  for (int i = blockIdx.x * BlockSize + tid; i < n; i += BlockSize * gridDim.x) sum += in[i];
  partial[tid] = sum;
  __syncthreads();

#pragma unroll
  for (unsigned int s = BlockSize / 2; s > 32; s >>= 1) {
    if (tid < s) partial[tid] = sum = sum + partial[tid + s];
    __syncthreads();
  }
  if (tid < 32) {
    volatile int* v = partial;
#pragma unroll
    for (int s = 32; s > 0; s >>= 1) {
      sum += v[tid + s];
      __syncwarp();
      v[tid] = sum;
      __syncwarp();
    }
  }
  if (tid == 0) sums[blockIdx.x] = sum;
}

template __global__ void sum_unrolled<256>(const int*, int*, int);

template <typename T>
__inline__ __device__ T warp_sum(T v) {
  for (int offset = warpSize / 2; offset > 0; offset /= 2)
    v += __shfl_down_sync(FULL_MASK, v, offset);
  return v;
}

// Only thread 0 gets the sum.
template <typename T>
__inline__ __device__ T sum_in_block(T v) {
  static __shared__ T warp_sums[32];
  int lane = threadIdx.x % warpSize;
  int warp = threadIdx.x / warpSize;

  v = warp_sum(v);
  if (lane == 0) warp_sums[warp] = v;
  __syncthreads();
  v = threadIdx.x < blockDim.x / warpSize ? warp_sums[lane] : 0;
  if (warp == 0) v = warp_sum(v);
  __syncthreads();
  return v;
}

extern "C" __global__ void dot_product(const float4* __restrict__ a, const float4* __restrict__ b,
                                       float* result, int n) {
  float sum = 0.0f;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) {
    float4 p = a[i], q = b[i];
    sum += p.x * q.x + p.y * q.y + p.z * q.z + p.w * q.w;
  }
  sum = sum_in_block(sum);
  if (threadIdx.x == 0) atomicAdd(result, sum);
}

__device__ unsigned int blocks_done = 0;

// The block that finishes last adds the sums of all blocks. The counter wraps back to 0.
__global__ void sum_single_pass(const int64_t* in, volatile int64_t* partial, int64_t* total,
                                int n) {
  __shared__ bool is_last;
  long long sum = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x)
    sum += in[i];
  sum = sum_in_block(sum);

  if (threadIdx.x == 0) {
    partial[blockIdx.x] = sum;
    __threadfence();
    is_last = atomicInc(&blocks_done, gridDim.x - 1) == gridDim.x - 1;
    __threadfence();
  }
  __syncthreads();

  if (is_last) {
    sum = sum_in_block<long long>(threadIdx.x < gridDim.x ? partial[threadIdx.x] : 0);
    if (threadIdx.x == 0) *total = sum;
  }
}

// One warp for each row. Of equal values, the first wins.
__global__ void argmax_rows(const float* x, float* values, int* indices, int rows, int cols) {
  const int lane = threadIdx.x & 31;
  const int row = (blockIdx.x * blockDim.x + threadIdx.x) >> 5;
  if (row >= rows) return;

  float best = -FLT_MAX;
  int index = INT32_MAX;
  for (int c = lane; c < cols; c += 32) {
    if (x[row * cols + c] > best) {
      best = x[row * cols + c];
      index = c;
    }
  }
  for (int mask = 16; mask > 0; mask >>= 1) {
    float other = __shfl_xor_sync(FULL_MASK, best, mask);
    int other_index = __shfl_xor_sync(FULL_MASK, index, mask);
    if (other > best || (other == best && other_index < index)) {
      best = other;
      index = other_index;
    }
  }
  if (lane == 0) {
    values[row] = best;
    indices[row] = index;
  }
}

// A sparse matrix times a vector, with Width lanes for each row.
template <typename T, int Width>
__global__ void spmv_csr(const int* __restrict__ starts, const int* __restrict__ columns,
                         const T* __restrict__ values, const T* __restrict__ x, T* y, int rows) {
  const int row = (blockIdx.x * blockDim.x + threadIdx.x) / Width;
  const int lane = threadIdx.x % Width;
  const unsigned mask = __ballot_sync(FULL_MASK, row < rows);
  if (row < rows) {
    T sum = 0;
    for (int k = starts[row] + lane; k < starts[row + 1]; k += Width)
      sum += values[k] * x[columns[k]];
    for (int offset = Width / 2; offset > 0; offset >>= 1)
      sum += __shfl_down_sync(mask, sum, offset, Width);
    if (lane == 0) y[row] = sum;
  }
}

template __global__ void spmv_csr<double, 8>(const int*, const int*, const double*, const double*,
                                             double*, int);

// The block's last warp may be incomplete.
__global__ void warp_minima(const unsigned* in, unsigned* minima) {
  const int lane = threadIdx.x & 31, warp = threadIdx.x / 32;
  const int warps = (blockDim.x + 31) / 32;
  const int lanes = min(32, (int)blockDim.x - warp * 32);
  const unsigned mask = lanes == 32 ? FULL_MASK : (1u << lanes) - 1;

  unsigned v = in[blockIdx.x * blockDim.x + threadIdx.x];
  for (int offset = 16; offset > 0; offset >>= 1) {
    unsigned other = __shfl_down_sync(mask, v, offset);
    if (lane + offset < lanes) v = min(v, other);
  }
  if (lane == 0) minima[blockIdx.x * warps + warp] = v;
}

extern "C" __global__ void describe_rows(const int* x, int4* facts, int cols) {
  if (cols != blockDim.x) {
    if (threadIdx.x == 0) printf("block %u: %d columns do not fit\n", blockIdx.x, cols);
    return;
  }
  int v = x[blockIdx.x * cols + threadIdx.x];
  int positive = __syncthreads_count(v > 0);
  int all_nonzero = __syncthreads_and(v);
  int any_negative = __syncthreads_or(v < 0);
  int odd = __syncthreads_count(v & 1);
  if (threadIdx.x == cols - 1)
    facts[blockIdx.x] = make_int4(positive, all_nonzero != 0, any_negative != 0, odd);
}
