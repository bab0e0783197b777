// Stencils and image filters. This file includes no header.

#define RADIUS 3
#define BLOCK 64

__constant__ float taps[2 * RADIUS + 1] = {0.05f, -0.1f, 0.25f, 0.6f, 0.3f, -0.15f, 0.02f};

extern "C" __global__ void stencil_1d(const float* __restrict__ in, float* __restrict__ out,
                                      int n) {
  __shared__ float tile[BLOCK + 2 * RADIUS];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  int t = threadIdx.x + RADIUS;

  tile[t] = i < n ? in[i] : 0.0f;
  if (threadIdx.x < RADIUS) {
    tile[t - RADIUS] = i >= RADIUS ? in[i - RADIUS] : 0.0f;
    tile[t + BLOCK] = i + BLOCK < n ? in[i + BLOCK] : 0.0f;
  }
  __syncthreads();
  if (i >= n) return;

  float sum = 0.0f;
#pragma unroll
  for (int k = -RADIUS; k <= RADIUS; k++) sum += taps[k + RADIUS] * tile[t + k];
  out[i] = sum;
}

__global__ void jacobi_2d(const float* u, float* next, int2 size) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= size.x || y >= size.y) return;

  int i = y * size.x + x;
  if (x == 0 || y == 0 || x == size.x - 1 || y == size.y - 1) {
    next[i] = u[i];
    return;
  }
  next[i] = 0.25f * (u[i - 1] + u[i + 1] + u[i - size.x] + u[i + size.x]);
}

struct Weights {
  float center;
  float neighbor;
};

__host__ __device__ inline int wrap(int i, int n) { return (i + n) % n; }

__global__ void laplacian_3d(const float* __restrict__ u, float* __restrict__ out, Weights w,
                             int nx, int ny, int nz) {
  const int3 p =
      make_int3(blockIdx.x * blockDim.x + threadIdx.x, blockIdx.y * blockDim.y + threadIdx.y,
                blockIdx.z * blockDim.z + threadIdx.z);
  if (p.x >= nx || p.y >= ny || p.z >= nz) return;

  auto at = [=](int dx, int dy, int dz) {
    return __ldg(&u[(wrap(p.z + dz, nz) * ny + wrap(p.y + dy, ny)) * nx + wrap(p.x + dx, nx)]);
  };
  float around =
      at(-1, 0, 0) + at(1, 0, 0) + at(0, -1, 0) + at(0, 1, 0) + at(0, 0, -1) + at(0, 0, 1);
  out[(p.z * ny + p.y) * nx + p.x] = w.center * at(0, 0, 0) + w.neighbor * around;
}

// One rod for each block, with fixed ends. Spare threads leave before the barriers.
extern "C" __global__ void heat_steps(double* rods, int length, double alpha, int steps) {
  extern __shared__ double buffers[];
  int i = threadIdx.x;
  if (i >= length) return;

  double* now = buffers;
  double* next = buffers + length;
  now[i] = rods[blockIdx.x * length + i];
  __syncthreads();

  for (int step = 0; step < steps; step++) {
    bool inside = i > 0 && i < length - 1;
    next[i] = inside ? now[i] + alpha * (now[i - 1] - 2.0 * now[i] + now[i + 1]) : now[i];
    __syncthreads();
    double* old = now;
    now = next;
    next = old;
  }
  rods[blockIdx.x * length + i] = now[i];
}

namespace image {

__constant__ int sobel_weights[3][3] = {{-1, 0, 1}, {-2, 0, 2}, {-1, 0, 1}};

static __device__ __forceinline__ int clamp(int v, int lo, int hi) { return max(lo, min(v, hi)); }

template <int W, int H>
__global__ void __launch_bounds__(W* H)
    sobel(const unsigned char* in, unsigned char* out, int width, int height) {
  __shared__ unsigned char tile[H + 2][W + 2];
  const int x0 = blockIdx.x * W, y0 = blockIdx.y * H;

  for (int ty = threadIdx.y; ty < H + 2; ty += H) {
    for (int tx = threadIdx.x; tx < W + 2; tx += W) {
      tile[ty][tx] =
          in[clamp(y0 + ty - 1, 0, height - 1) * width + clamp(x0 + tx - 1, 0, width - 1)];
    }
  }
  __syncthreads();

  int gx = 0, gy = 0;
  for (int r = 0; r < 3; r++) {
    for (int c = 0; c < 3; c++) {
      int pixel = tile[threadIdx.y + r][threadIdx.x + c];
      gx += sobel_weights[r][c] * pixel;
      gy += sobel_weights[c][r] * pixel;
    }
  }
  int x = x0 + threadIdx.x, y = y0 + threadIdx.y;
  if (x < width && y < height) out[y * width + x] = min((abs(gx) + abs(gy)) / 2, 255);
}

template __global__ void sobel<12, 10>(const unsigned char*, unsigned char*, int, int);

__global__ void to_gray(uchar4* pixels, size_t n) {
  size_t stride = (size_t)gridDim.x * blockDim.x;
  for (size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x; i < n; i += stride) {
    uchar4 p = pixels[i];
    unsigned char gray = (__umul24(77, p.x) + __umul24(150, p.y) + __umul24(29, p.z)) >> 8;
    pixels[i] = make_uchar4(gray, gray, gray, p.w);
  }
}

}  // namespace image

// Grows the marked cells of each 12 x 12 maze into open cells, until nothing changes.
__global__ void flood_fill(const unsigned char* open, unsigned char* marked, int* rounds) {
  __shared__ bool wet[12][12];
  const int x = threadIdx.x, y = threadIdx.y;
  const int i = (blockIdx.x * 12 + y) * 12 + x;
  wet[y][x] = marked[i];
  __syncthreads();

  int count = 0;
  bool grows;
  do {
    grows = open[i] && !wet[y][x] &&
            ((x > 0 && wet[y][x - 1]) || (x < 11 && wet[y][x + 1]) || (y > 0 && wet[y - 1][x]) ||
             (y < 11 && wet[y + 1][x]));
    __syncthreads();
    if (grows) wet[y][x] = true;
    count++;
  } while (__syncthreads_or(grows));

  marked[i] = wet[y][x];
  if (x == 0 && y == 0) rounds[blockIdx.x] = count;
}
