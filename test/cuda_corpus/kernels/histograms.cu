// Histograms, and other uses of atomics.
#include <math.h>

#include <cstdint>

extern "C" __global__ void histogram_bytes(const uint8_t* data, unsigned int* bins, int n) {
  __shared__ unsigned int local[256];
  for (int b = threadIdx.x; b < 256; b += blockDim.x) local[b] = 0;
  __syncthreads();
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x)
    atomicAdd(&local[data[i]], 1);
  __syncthreads();
  for (int b = threadIdx.x; b < 256; b += blockDim.x) {
    if (local[b] != 0) atomicAdd(&bins[b], local[b]);
  }
}

template <typename T>
__global__ void histogram_weighted(const float* x, const T* weights, T* bins, int bin_count,
                                   float low, float high, int n) {
  extern __shared__ __align__(8) unsigned char memory[];
  T* local = (T*)memory;
  for (int b = threadIdx.x; b < bin_count; b += blockDim.x) local[b] = 0;
  __syncthreads();

  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n && x[i] >= low && x[i] < high)
    atomicAdd_block(local + (int)floorf((x[i] - low) * bin_count / (high - low)), weights[i]);
  __syncthreads();
  for (int b = threadIdx.x; b < bin_count; b += blockDim.x) atomicAdd(bins + b, local[b]);
}

template __global__ void histogram_weighted<float>(const float*, const float*, float*, int, float,
                                                   float, int);
template __global__ void histogram_weighted<double>(const float*, const double*, double*, int,
                                                    float, float, int);

// Lanes with the same key make one update.
__global__ void histogram_matched(const int* keys, int* bins, unsigned* peer_masks, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned active = __ballot_sync(0xffffffff, i < n);
  if (i >= n) return;
  unsigned peers = __match_any_sync(active, keys[i]);
  if ((threadIdx.x & 31) == __ffs(peers) - 1) atomicAdd(&bins[keys[i]], __popc(peers));
  peer_masks[i] = peers;
}

__global__ void integer_atomics(const int* x, int* s, unsigned* u, unsigned long long* wide,
                                long long* signed_wide, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  int v = x[i];

  atomicAdd(&s[0], v);
  atomicSub(&s[1], v);
  atomicMin(&s[2], v);
  atomicMax(&s[3], v);
  atomicXor(&s[4], v);
  // Every value but the last one stored comes back once.
  atomicAdd(&s[6], atomicExch(&s[5], 7));

  atomicMin(&u[0], (unsigned)v);
  atomicMax(&u[1], (unsigned)v);
  atomicOr(&u[2], 1u << (v & 14));
  atomicAnd(&u[3], ~(1u << (v & 21)));
  atomicInc(&u[4], 16);
  atomicDec(&u[5], 22);

  unsigned long long big = (unsigned long long)(unsigned)v << 20;
  atomicAdd(&wide[0], big);
  atomicMax(&wide[1], big);
  atomicXor(&wide[2], big);
  atomicMin(&signed_wide[0], v * 1000003LL);
}

__device__ static float atomicMaxFloat(float* address, float value) {
  int* bits = (int*)address;
  int old = 0, assumed;
  do {
    assumed = old;
    old = atomicCAS(bits, assumed, __float_as_int(fmaxf(value, __int_as_float(assumed))));
  } while (old != assumed);
  return __int_as_float(old);
}

__device__ static double atomicMulDouble(double* address, double value) {
  unsigned long long* bits = (unsigned long long*)address;
  unsigned long long old = 0, assumed;
  do {
    assumed = old;
    old = atomicCAS(bits, assumed, __double_as_longlong(value * __longlong_as_double(assumed)));
  } while (old != assumed);
  return __longlong_as_double(old);
}

__global__ void scatter_max_and_product(const int* groups, const float* x, float* maxima,
                                        double* products, float* seen, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) {
    atomicMaxFloat(&maxima[groups[i]], x[i]);
    atomicMulDouble(&products[groups[i]], x[i] < 0 ? -0.5 : 2.0);
    atomicExch(&seen[groups[i]], 1.0f);
  }
}

namespace {

const unsigned kEmpty = 0xffffffffu;
__device__ unsigned hash_multipliers[2] = {0x9e3779b1u, 0x2c1b3c6du};

__device__ __noinline__ unsigned hash(unsigned key) {
  key *= hash_multipliers[0];
  return (key ^ (key >> 15)) * hash_multipliers[1] >> 8;
}

}  // namespace

// Each block counts its keys in a hash table, and gives each key its count.
__global__ void count_duplicates(const unsigned* keys, int* counts, int* distinct) {
  constexpr int kSlots = 128;
  __shared__ unsigned table[kSlots];
  __shared__ int tally[kSlots];
  for (int s = threadIdx.x; s < kSlots; s += blockDim.x) {
    table[s] = kEmpty;
    tally[s] = 0;
  }
  __syncthreads();

  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned slot = hash(keys[i]) % kSlots;
  while (true) {
    unsigned found = atomicCAS(&table[slot], kEmpty, keys[i]);
    if (found == kEmpty) atomicAdd(&distinct[blockIdx.x], 1);
    if (found == kEmpty || found == keys[i]) break;
    slot = (slot + 1) % kSlots;
  }
  atomicAdd(&tally[slot], 1);
  __syncthreads();
  counts[i] = tally[slot];
}
