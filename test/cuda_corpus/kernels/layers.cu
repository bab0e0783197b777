// Layers of neural networks, in float, half and bfloat16.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cfloat>
#include <cmath>

#define WARP_SIZE 32

static __device__ __forceinline__ float warp_reduce_sum(float x) {
#pragma unroll
  for (int mask = WARP_SIZE / 2; mask > 0; mask >>= 1)
    x += __shfl_xor_sync(0xffffffff, x, mask, WARP_SIZE);
  return x;
}

static __device__ __forceinline__ float warp_reduce_max(float x) {
#pragma unroll
  for (int mask = WARP_SIZE / 2; mask > 0; mask >>= 1)
    x = fmaxf(x, __shfl_xor_sync(0xffffffff, x, mask, WARP_SIZE));
  return x;
}

template <float (*WarpReduce)(float)>
static __device__ float block_reduce(float x, float identity) {
  __shared__ float partial[WARP_SIZE];
  const int lane = threadIdx.x % WARP_SIZE;
  x = WarpReduce(x);
  __syncthreads();
  if (lane == 0) partial[threadIdx.x / WARP_SIZE] = x;
  __syncthreads();
  return WarpReduce(lane < blockDim.x / WARP_SIZE ? partial[lane] : identity);
}

extern "C" __global__ void softmax(const float* __restrict__ x, float* __restrict__ y, int cols) {
  extern __shared__ float row[];
  x += blockIdx.x * cols;
  y += blockIdx.x * cols;

  float largest = -INFINITY;
  for (int c = threadIdx.x; c < cols; c += blockDim.x) largest = fmaxf(largest, x[c]);
  largest = block_reduce<warp_reduce_max>(largest, -INFINITY);

  float sum = 0.0f;
  for (int c = threadIdx.x; c < cols; c += blockDim.x) {
    row[c] = expf(x[c] - largest);
    sum += row[c];
  }
  sum = block_reduce<warp_reduce_sum>(sum, 0.0f);
  for (int c = threadIdx.x; c < cols; c += blockDim.x) y[c] = row[c] / sum;
}

// One pass finds both the maximum and the sum. Row r sees only its first r + 1 columns.
template <typename T, bool Log>
__global__ void causal_softmax(const T* x, T* y, float scale, int n) {
  const int row = blockIdx.x * (blockDim.x / WARP_SIZE) + threadIdx.x / WARP_SIZE;
  const int lane = threadIdx.x % WARP_SIZE;
  if (row >= n) return;

  float largest = -FLT_MAX, sum = 0.0f;
  for (int c = lane; c <= row; c += WARP_SIZE) {
    const float v = scale * static_cast<float>(x[row * n + c]);
    const float next = fmaxf(largest, v);
    sum = sum * __expf(largest - next) + __expf(v - next);
    largest = next;
  }
  const float overall = warp_reduce_max(largest);
  sum = warp_reduce_sum(sum * __expf(largest - overall));

  for (int c = lane; c < n; c += WARP_SIZE) {
    const float v = c <= row ? scale * static_cast<float>(x[row * n + c]) - overall : -INFINITY;
    if constexpr (Log) {
      y[row * n + c] = T(v - __logf(sum));
    } else {
      y[row * n + c] = T(__fdividef(__expf(v), sum));
    }
  }
}

template __global__ void causal_softmax<half, false>(const half*, half*, float, int);
template __global__ void causal_softmax<float, true>(const float*, float*, float, int);

namespace nn {

__global__ void layer_norm(const float* __restrict__ x, const float* __restrict__ gamma,
                           const float* __restrict__ beta, float* __restrict__ y, float2* moments,
                           int cols, float epsilon) {
  x += blockIdx.x * cols;
  y += blockIdx.x * cols;

  float sum = 0.0f;
  for (int c = threadIdx.x; c < cols; c += blockDim.x) sum += x[c];
  const float mean = block_reduce<warp_reduce_sum>(sum, 0.0f) / cols;

  float squares = 0.0f;
  for (int c = threadIdx.x; c < cols; c += blockDim.x) squares += (x[c] - mean) * (x[c] - mean);
  const float rstd = rsqrtf(block_reduce<warp_reduce_sum>(squares, 0.0f) / cols + epsilon);

  for (int c = threadIdx.x; c < cols; c += blockDim.x)
    y[c] = (x[c] - mean) * rstd * gamma[c] + beta[c];
  if (threadIdx.x == 0) moments[blockIdx.x] = make_float2(mean, rstd);
}

__global__ void rms_norm(const __nv_bfloat16* x, const __nv_bfloat16* weight, __nv_bfloat16* y,
                         int cols, float epsilon) {
  __shared__ float factor;
  float squares = 0.0f;
  for (int c = threadIdx.x; c < cols; c += blockDim.x) {
    const float v = __bfloat162float(x[blockIdx.x * cols + c]);
    squares += v * v;
  }
  squares = block_reduce<warp_reduce_sum>(squares, 0.0f);
  if (threadIdx.x == 0) factor = rsqrtf(squares / cols + epsilon);
  __syncthreads();
  for (int c = threadIdx.x; c < cols; c += blockDim.x)
    y[blockIdx.x * cols + c] =
        __float2bfloat16((float)x[blockIdx.x * cols + c] * factor * (float)weight[c]);
}

enum class Activation { kGelu, kGeluTanh, kSilu, kSoftplus };

__device__ float activate(Activation kind, float x) {
  switch (kind) {
    case Activation::kGelu:
      return 0.5f * x * (1.0f + erff(x * (float)M_SQRT1_2));
    case Activation::kGeluTanh:
      return 0.5f * x * (1.0f + tanhf(sqrtf(2.0f / M_PI) * (x + 0.044715f * x * x * x)));
    case Activation::kSilu:
      return x / (1.0f + std::exp(-x));
    default:
      return log1pf(expf(-std::fabs(x))) + max(x, 0.0f);
  }
}

__global__ void activations(const float* x, float* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[blockIdx.y * n + i] = activate(static_cast<Activation>(blockIdx.y), x[i]);
}

// Rotary position embedding: a block for each position, and a thread for each pair.
__global__ void rope(__half2* x, float base) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float s, c;
  sincosf(blockIdx.x * powf(base, -(float)threadIdx.x / blockDim.x), &s, &c);
  const float a = __half2float(x[i].x), b = __half2float(x[i].y);
  x[i] = __floats2half2_rn(a * c - b * s, a * s + b * c);
}

}  // namespace nn

__global__ void half2_axpy_relu(half alpha, const half2* x, half2* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = __hmax2(__hfma2(__half2half2(alpha), x[i], y[i]), __float2half2_rn(0.0f));
}

__global__ void half_arithmetic(const __half* a, const __half* b, __half* exact, __half* close) {
  const int i = threadIdx.x;
  const __half x = a[i], y = b[i];
  exact += 6 * i;
  exact[0] = x + y;
  exact[1] = __hmul(x, y);
  exact[2] = __hsub(__habs(x), __hneg(y));
  exact[3] = x < y ? x : __int2half_rn(__half2int_rz(y));
  exact[4] = __hgt(x, y) ? __ushort_as_half(__half_as_ushort(x) ^ 0x8000) : __hmin(x, y);
  exact[5] = __high2half(__lowhigh2highlow(__hadd2(__halves2half2(x, y), make_half2(x, x))));
  close += 3 * i;
  close[0] = __hdiv(x, y);
  close[1] = hsqrt(__habs(x));
  close[2] = hexp(y);
}

// Sums the rows of 32 pairs in half precision, and adds up all rows atomically.
__global__ void half2_row_sums(const half2* x, half2* sums, half* total) {
  half2 v = x[blockIdx.x * 32 + threadIdx.x];
  for (int mask = 16; mask > 0; mask >>= 1) v += __shfl_xor_sync(0xffffffff, v, mask);
  if (threadIdx.x == 0) {
    sums[blockIdx.x] = v;
    atomicAdd(total, __hadd(__low2half(v), __high2half(v)));
  }
}

__global__ void bfloat162_residual(const __nv_bfloat162* x, const __nv_bfloat162* residual,
                                   __nv_bfloat162* sums, __nv_bfloat162* blends, float2* products,
                                   float gain) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  sums[i] = __hadd2(x[i], residual[i]);
  blends[i] = __hfma2(x[i], __floats2bfloat162_rn(gain, -gain), residual[i]);
  products[i] = __bfloat1622float2(__hmul2(x[i], residual[i]));
}
