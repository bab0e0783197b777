// Quantized weights, and the bit and conversion intrinsics that such code uses.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstdint>

#define QK 32

// A value is scale * q[i].
typedef struct {
  half scale;
  int8_t q[QK];
} Block8;
static_assert(sizeof(Block8) == 2 + QK, "Block8 has padding");

// A value is scale * (nibble - 8). Low nibbles hold the first 16 values.
typedef struct {
  half scale;
  uint8_t q[QK / 2];
} Block4;

extern "C" __global__ void quantize_8(const float* __restrict__ x, void* __restrict__ out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  Block8* block = (Block8*)out + i / QK;

  float largest = fabsf(x[i]);
  for (int mask = 16; mask > 0; mask >>= 1)
    largest = fmaxf(largest, __shfl_xor_sync(0xffffffff, largest, mask, 32));
  const float scale = largest / 127;
  block->q[i % QK] = largest == 0.0f ? 0 : (int8_t)roundf(x[i] / scale);
  if (i % QK == 0) block->scale = scale;
}

template <typename T>
__global__ void dequantize_4(const Block4* blocks, T* y, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const int b = i / (QK / 2), j = i % (QK / 2);
  if (b >= count) return;
  const float scale = blocks[b].scale;
  y[b * QK + j] = scale * ((blocks[b].q[j] & 0xf) - 8);
  y[b * QK + j + QK / 2] = scale * ((blocks[b].q[j] >> 4) - 8);
}

template __global__ void dequantize_4<half>(const Block4*, half*, int);
template __global__ void dequantize_4<nv_bfloat16>(const Block4*, nv_bfloat16*, int);

// The blocks are aligned to only two bytes.
static __device__ __forceinline__ int load_word(const void* bytes, int index) {
  const uint16_t* halves = (const uint16_t*)bytes + 2 * index;
  return halves[0] | (uint32_t)halves[1] << 16;
}

// One warp for each row, and four lanes for each block of it.
template <int Warps>
__global__ void __launch_bounds__(Warps * 32, 1)
    matvec_4_8(const Block4* __restrict__ w, const Block8* __restrict__ x, float* __restrict__ y,
               int rows, int blocks_per_row) {
  const int row = blockIdx.x * Warps + threadIdx.y;
  if (row >= rows) return;
  const int word = threadIdx.x % 4;

  float sum = 0.0f;
  for (int b = threadIdx.x / 4; b < blocks_per_row; b += 8) {
    const Block4& weights = w[row * blocks_per_row + b];
    const int nibbles = load_word(weights.q, word);
    const int low = __vsubss4(nibbles & 0x0f0f0f0f, 0x08080808);
    const int high = __vsubss4((nibbles >> 4) & 0x0f0f0f0f, 0x08080808);
    int dot = __dp4a(low, load_word(x[b].q, word), 0);
    dot = __dp4a(high, load_word(x[b].q, word + 4), dot);
    sum += __half2float(weights.scale) * __half2float(x[b].scale) * dot;
  }
  for (int offset = 16; offset > 0; offset >>= 1) sum += __shfl_down_sync(0xffffffff, sum, offset);
  if (threadIdx.x == 0) y[row] = sum;
}

template __global__ void matvec_4_8<4>(const Block4*, const Block8*, float*, int, int);

// C = A * transpose(B), scaled back to bytes. A row has `words` groups of four values.
__global__ void gemm_int8(const char4* A, const char4* B, int8_t* C, float scale, int m, int n,
                          int words) {
  const int col = blockIdx.x * blockDim.x + threadIdx.x;
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  if (row >= m || col >= n) return;
  int sum = 0;
  for (int k = 0; k < words; k++) sum = __dp4a(A[row * words + k], B[col * words + k], sum);
  C[row * n + col] = max(-128, min(127, __float2int_rn(sum * scale)));
}

__device__ const int8_t codebook[16] = {-120, -90, -66, -47, -32, -20, -10, -3,
                                        0,    4,   12,  23,  38,  58,  85,  125};

__global__ void decode_codebook(const uint16_t* codes, char4* values, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  const unsigned c = codes[i];
  values[i] = make_char4(codebook[c & 15], codebook[(c >> 4) & 15], codebook[(c >> 8) & 15],
                         codebook[c >> 12]);
}

extern "C" __global__ void bit_intrinsics(const uint32_t* a, const uint32_t* b, uint32_t* out,
                                          uint64_t* wide) {
  const int i = threadIdx.x;
  const uint32_t x = a[i], y = b[i];
  const uint64_t both = (uint64_t)y << 32 | x;
  out += 16 * i;
  out[0] = __popc(x);
  out[1] = __clz(x);
  out[2] = __ffs(x);
  out[3] = __brev(x);
  out[4] = __popcll(both);
  out[5] = __clzll(both);
  out[6] = __ffsll(both);
  out[7] = __byte_perm(x, y, 0x1742);
  out[8] = __funnelshift_l(x, y, i);
  out[9] = __funnelshift_r(x, y, i);
  out[10] = __umulhi(x, y);
  out[11] = __mulhi(x, y);
  out[12] = __usad(x, y, 5);
  out[13] = __dp4a(x, y, 1u);
  out[14] = __vadd4(x, y);
  out[15] = __mul24((int)x >> 8, (int)y >> 24);
  wide[2 * i] = __brevll(both);
  wide[2 * i + 1] = __umul64hi(both, 0x9e3779b97f4a7c15ull);
}

// Each group of four rounds to nearest, toward zero, up and down.
extern "C" __global__ void rounding_modes(const float* x, const int* k, const double* d, int4* ints,
                                          float4* from_int, float4* from_double, half* halves,
                                          unsigned* saturated) {
  const int i = threadIdx.x;
  ints[i] = make_int4(__float2int_rn(x[i]), __float2int_rz(x[i]), __float2int_ru(x[i]),
                      __float2int_rd(x[i]));
  from_int[i] = make_float4(__int2float_rn(k[i]), __int2float_rz(k[i]), __int2float_ru(k[i]),
                            __int2float_rd(k[i]));
  from_double[i] = make_float4(__double2float_rn(d[i]), __double2float_rz(d[i]),
                               __double2float_ru(d[i]), __double2float_rd(d[i]));
  halves[4 * i] = __float2half_rn(x[i]);
  halves[4 * i + 1] = __float2half_rz(x[i]);
  halves[4 * i + 2] = __float2half_ru(x[i]);
  halves[4 * i + 3] = __float2half_rd(x[i]);
  saturated[i] = __float2uint_rz(x[i]);
}
