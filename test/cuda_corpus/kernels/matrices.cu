// Transposes and matrix products. All matrices are row-major.
#include <cuda_fp16.h>
#include <cuda_runtime.h>

const int TILE_DIM = 32;
const int BLOCK_ROWS = 8;

template <typename T>
__global__ void transpose(T* __restrict__ out, const T* __restrict__ in, int rows, int cols) {
  __shared__ T tile[TILE_DIM][TILE_DIM + 1];
  int x = blockIdx.x * TILE_DIM + threadIdx.x;
  int y = blockIdx.y * TILE_DIM + threadIdx.y;
  for (int j = 0; j < TILE_DIM; j += BLOCK_ROWS) {
    if (x < cols && y + j < rows) tile[threadIdx.y + j][threadIdx.x] = in[(y + j) * cols + x];
  }
  __syncthreads();

  x = blockIdx.y * TILE_DIM + threadIdx.x;
  y = blockIdx.x * TILE_DIM + threadIdx.y;
  for (int j = 0; j < TILE_DIM; j += BLOCK_ROWS) {
    if (x < rows && y + j < cols) out[(y + j) * rows + x] = tile[threadIdx.x][threadIdx.y + j];
  }
}

template __global__ void transpose<float>(float*, const float*, int, int);
template __global__ void transpose<half>(half*, const half*, int, int);

// In a block of 4 x 4 x Z threads, each warp holds two 4 x 4 matrices.
extern "C" __global__ void transpose_4x4(int* matrices) {
  int i = ((blockIdx.x * blockDim.z + threadIdx.z) * 4 + threadIdx.y) * 4 + threadIdx.x;
  matrices[i] = __shfl_sync(0xffffffff, matrices[i], threadIdx.x * 4 + threadIdx.y, 16);
}

template <typename T, int N>
struct alignas(sizeof(T) * N) Packed {
  T v[N];
};

template <typename T, int N>
__global__ void scale(T* data, T factor, int n) {
  int i = (blockIdx.x * blockDim.x + threadIdx.x) * N;
  if (i + N <= n) {
    auto packed = *reinterpret_cast<Packed<T, N>*>(data + i);
#pragma unroll
    for (T& v : packed.v) v *= factor;
    *reinterpret_cast<Packed<T, N>*>(data + i) = packed;
  } else {
    for (; i < n; i++) data[i] *= factor;
  }
}

template __global__ void scale<float, 4>(float*, float, int);

namespace blas {

#define TILE 16

__global__ void __launch_bounds__(TILE* TILE)
    sgemm(int m, int n, int k, float alpha, const float* A, const float* B, float beta, float* C) {
  __shared__ float As[TILE][TILE];
  __shared__ float Bs[TILE][TILE];
  const int tx = threadIdx.x, ty = threadIdx.y;
  const int row = blockIdx.y * TILE + ty, col = blockIdx.x * TILE + tx;

  float sum = 0.0f;
  for (int k0 = 0; k0 < k; k0 += TILE) {
    As[ty][tx] = row < m && k0 + tx < k ? A[row * k + k0 + tx] : 0.0f;
    Bs[ty][tx] = col < n && k0 + ty < k ? B[(k0 + ty) * n + col] : 0.0f;
    __syncthreads();
#pragma unroll 4
    for (int i = 0; i < TILE; i++) sum = fmaf(As[ty][i], Bs[i][tx], sum);
    __syncthreads();
  }
  if (row < m && col < n) C[row * n + col] = alpha * sum + beta * C[row * n + col];
}

// Each thread computes 4 x 4 outputs. The sizes are multiples of the tile's.
template <int BM, int BN, int BK>
__global__ void __launch_bounds__(BM* BN / 16)
    sgemm_registers(const float* __restrict__ A, const float* __restrict__ B, float* __restrict__ C,
                    int n, int k) {
  __shared__ __align__(16) float As[BK][BM];
  __shared__ __align__(16) float Bs[BK][BN];
  const int col = threadIdx.x % (BN / 4) * 4, row = threadIdx.x / (BN / 4) * 4;
  A += blockIdx.y * BM * k;
  B += blockIdx.x * BN;
  C += blockIdx.y * BM * n + blockIdx.x * BN;

  float sums[4][4] = {};
  for (int k0 = 0; k0 < k; k0 += BK) {
    for (int i = threadIdx.x; i < BM * BK; i += blockDim.x)
      As[i % BK][i / BK] = A[i / BK * k + k0 + i % BK];
    for (int i = threadIdx.x * 4; i < BK * BN; i += blockDim.x * 4)
      *(float4*)&Bs[i / BN][i % BN] = *(const float4*)&B[(k0 + i / BN) * n + i % BN];
    __syncthreads();
    for (int p = 0; p < BK; p++) {
      const float4 b = *(const float4*)&Bs[p][col];
#pragma unroll
      for (int r = 0; r < 4; r++) {
        const float a = As[p][row + r];
        sums[r][0] += a * b.x;
        sums[r][1] += a * b.y;
        sums[r][2] += a * b.z;
        sums[r][3] += a * b.w;
      }
    }
    __syncthreads();
  }
  for (int r = 0; r < 4; r++)
    *(float4*)&C[(row + r) * n + col] = make_float4(sums[r][0], sums[r][1], sums[r][2], sums[r][3]);
}

template __global__ void sgemm_registers<16, 32, 8>(const float*, const float*, float*, int, int);

// One warp for each row.
__global__ void hgemv(const half* A, const half* x, half* y, int rows, int cols) {
  const int row = blockIdx.x * blockDim.y + threadIdx.y;
  if (row >= rows) return;
  const half2* a2 = reinterpret_cast<const half2*>(A + row * cols);
  const half2* x2 = reinterpret_cast<const half2*>(x);

  float sum = 0.0f;
  for (int c = threadIdx.x; c < cols / 2; c += warpSize) {
    const float2 a = __half22float2(a2[c]);
    sum += a.x * __low2float(x2[c]) + a.y * __high2float(x2[c]);
  }
  for (int mask = warpSize / 2; mask > 0; mask /= 2) sum += __shfl_xor_sync(~0u, sum, mask);
  if (threadIdx.x == 0) y[row] = __float2half(sum);
}

// One matrix for each block, in place. The upper triangle is not changed.
__global__ void cholesky(double* matrices) {
  extern __shared__ double a[];
  const int n = blockDim.x, col = threadIdx.x, row = threadIdx.y;
  double* element = matrices + (blockIdx.z * n + row) * n + col;
  a[row * n + col] = *element;
  __syncthreads();
  for (int k = 0; k < n; k++) {
    if (row == k && col == k) a[k * n + k] = sqrt(a[k * n + k]);
    __syncthreads();
    if (col == k && row > k) a[row * n + k] /= a[k * n + k];
    __syncthreads();
    if (col > k && row >= col) a[row * n + col] -= a[row * n + k] * a[col * n + k];
    __syncthreads();
  }
  *element = a[row * n + col];
}

}  // namespace blas
