// Particles, Fourier transforms and math functions.
#include <cuComplex.h>
#include <cuda_runtime.h>
#include <math.h>

inline __host__ __device__ float3 operator-(float3 a, float3 b) {
  return make_float3(a.x - b.x, a.y - b.y, a.z - b.z);
}
inline __host__ __device__ float3 operator*(float s, float3 a) {
  return make_float3(s * a.x, s * a.y, s * a.z);
}
inline __host__ __device__ void operator+=(float3& a, float3 b) {
  a.x += b.x;
  a.y += b.y;
  a.z += b.z;
}
inline __host__ __device__ float dot(float3 a, float3 b) {
  return a.x * b.x + a.y * b.y + a.z * b.z;
}
inline __device__ float3 xyz(const float4& a) { return {a.x, a.y, a.z}; }

__constant__ float softening = 0.0625f;

// A body's w is its mass.
extern "C" __global__ void nbody(const float4* __restrict__ bodies, float3* accelerations, int n) {
  extern __shared__ float4 tile[];
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float3 here = xyz(bodies[min(i, n - 1)]);

  float3 a = {0.0f, 0.0f, 0.0f};
  for (int base = 0; base < n; base += blockDim.x) {
    const int j = base + threadIdx.x;
    tile[threadIdx.x] = j < n ? bodies[j] : make_float4(0, 0, 0, 0);
    __syncthreads();
    for (int k = 0; k < blockDim.x; k++) {
      const float3 r = xyz(tile[k]) - here;
      const float inverse = rsqrtf(dot(r, r) + softening);
      a += tile[k].w * inverse * inverse * inverse * r;
    }
    __syncthreads();
  }
  if (i < n) accelerations[i] = a;
}

struct Physics {
  double2 gravity;
  double drag;
};

__constant__ Physics physics = {{0.5, -9.81}, 0.125};

__global__ void advance_particles(double2* positions, double2* velocities, double dt, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  double2 v = velocities[i];
  const double damping = exp(-physics.drag * hypot(v.x, v.y) * dt);
  v = make_double2(fma(physics.gravity.x, dt, v.x * damping),
                   fma(physics.gravity.y, dt, v.y * damping));
  velocities[i] = v;
  positions[i].x += v.x * dt;
  positions[i].y += v.y * dt;
}

namespace fft {

// One transform for each block, and one butterfly for each thread.
template <int LogN>
__global__ void radix_2(cuFloatComplex* data) {
  constexpr int N = 1 << LogN;
  __shared__ cuFloatComplex s[N];
  data += blockIdx.x * N;
  for (unsigned i = threadIdx.x; i < N; i += N / 2) s[__brev(i) >> (32 - LogN)] = data[i];
  __syncthreads();

  for (int span = 1; span < N; span *= 2) {
    const int k = threadIdx.x & (span - 1);
    const int i = 2 * (threadIdx.x - k) + k;
    float sine, cosine;
    sincospif(-(float)k / span, &sine, &cosine);
    const cuFloatComplex a = s[i];
    const cuFloatComplex b = cuCmulf(make_cuFloatComplex(cosine, sine), s[i + span]);
    s[i] = cuCaddf(a, b);
    s[i + span] = cuCsubf(a, b);
    __syncthreads();
  }
  for (int i = threadIdx.x; i < N; i += N / 2) data[i] = s[i];
}

template __global__ void radix_2<7>(cuFloatComplex*);

// One transform of 32 points for each warp.
__global__ void in_warps(const cuComplex* in, cuComplex* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const int lane = threadIdx.x & 31;
  cuComplex v = in[i];
  for (int span = 16; span > 0; span >>= 1) {
    const cuComplex other = make_cuComplex(__shfl_xor_sync(0xffffffff, v.x, span),
                                           __shfl_xor_sync(0xffffffff, v.y, span));
    if (lane & span) {
      cuComplex twiddle;
      __sincosf(-3.14159265f * (lane & (span - 1)) / span, &twiddle.y, &twiddle.x);
      v = cuCmulf(cuCsubf(other, v), twiddle);
    } else {
      v = cuCaddf(v, other);
    }
  }
  out[i - lane + (__brev(lane) >> 27)] = v;
}

__global__ void divide_spectra(const cuDoubleComplex* a, const cuDoubleComplex* b,
                               cuDoubleComplex* quotients, double* magnitudes, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  quotients[i] = cuCdiv(a[i], b[i]);
  const cuDoubleComplex c = cuCfma(a[i], cuConj(b[i]), make_cuDoubleComplex(1.0, -2.0));
  magnitudes[i] = cuCabs(c) + cuCreal(c) * cuCimag(c);
}

}  // namespace fft

__global__ void black_scholes(const float* spot, const float* strike, const float* years,
                              float* call, float rate, float volatility, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) {
    const float spread = volatility * sqrtf(years[i]);
    const float d = (logf(spot[i] / strike[i]) + rate * years[i]) / spread + 0.5f * spread;
    call[i] = spot[i] * normcdff(d) - strike[i] * expf(-rate * years[i]) * normcdff(d - spread);
  }
}

extern "C" __global__ void fast_math(const float* in, float* out) {
  const float x = in[threadIdx.x];
  out += 10 * threadIdx.x;
  out[0] = __sinf(x);
  out[1] = __cosf(x);
  out[2] = __expf(x);
  out[3] = __exp10f(x);
  out[4] = __logf(x);
  out[5] = __log2f(x);
  out[6] = __powf(x, 1.5f);
  out[7] = __fdividef(3.0f, x);
  out[8] = __saturatef(x - 1.0f);
  out[9] = __frsqrt_rn(x);
}

// Each result is correctly rounded, and no product is fused with a sum unless it says so.
extern "C" __global__ void exact_math(const float* a, const float* b, float* out) {
  const float x = a[threadIdx.x], y = b[threadIdx.x];
  out += 12 * threadIdx.x;
  out[0] = __fadd_rn(__fmul_rn(x, y), x);
  out[1] = __fmaf_rn(x, y, -__fmul_rn(x, y));
  out[2] = __fdiv_rn(x, y);
  out[3] = __frcp_rn(y);
  out[4] = __fsqrt_rn(fabsf(x));
  out[5] = __fadd_rd(x, y);
  out[6] = __fmul_ru(x, y);
  out[7] = rintf(x) + truncf(y);
  out[8] = copysignf(ceilf(x), y);
  out[9] = fmodf(x, y);
  out[10] = ldexpf(x, 5);
  out[11] = __uint_as_float(__float_as_uint(x) & 0xffff0000u);
}
