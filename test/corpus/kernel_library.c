/* 24 kernels of the kinds that a small GPU library holds: a corpus for the size of packs. Those
 * with shared memory take blocks of kBlock threads, or of kTile by kTile. */
#include <devbin/kernel.h>

enum { kBlock = 256, kTile = 16, kBins = 256 };

#define FOR_EACH(i, n)                            \
  for (uint64_t i = devbin_global_id(0); i < (n); \
       i += (uint64_t)devbin_block_count(0) * devbin_block_size(0))

DEVBIN_FN float block_sum(float* scratch, float value) {
  const uint32_t t = devbin_thread_id(0);
  devbin_barrier();
  scratch[t] = value;
  for (uint32_t step = kBlock / 2; step > 0; step /= 2) {
    devbin_barrier();
    if (t < step) scratch[t] += scratch[t + step];
  }
  devbin_barrier();
  return scratch[0];
}

DEVBIN_KERNEL void fill(uint32_t* out, uint32_t value, uint64_t n) {
  FOR_EACH(i, n) out[i] = value;
}

DEVBIN_KERNEL void iota(int64_t* out, int64_t first, int64_t step, uint64_t n) {
  FOR_EACH(i, n) out[i] = first + (int64_t)i * step;
}

DEVBIN_KERNEL void saxpy(float a, const float* x, float* y, uint64_t n) {
  FOR_EACH(i, n) y[i] += a * x[i];
}

DEVBIN_KERNEL void divide_f64(const double* x, const double* y, double* out, uint64_t n) {
  FOR_EACH(i, n) out[i] = x[i] / y[i];
}

DEVBIN_KERNEL void leaky_relu(float* x, float slope, uint64_t n) {
  FOR_EACH(i, n) x[i] *= x[i] < 0 ? slope : 1;
}

DEVBIN_KERNEL void gather(const float* x, const uint32_t* index, float* out, uint64_t n) {
  FOR_EACH(i, n) out[i] = x[index[i]];
}

DEVBIN_KERNEL void quantize(const float* x, int8_t* out, float scale, uint64_t n) {
  FOR_EACH(i, n) {
    const float v = x[i] / scale;
    out[i] = (int8_t)(v > 127 ? 127 : v < -127 ? -127 : v + (v < 0 ? -0.5f : 0.5f));
  }
}

DEVBIN_KERNEL void unpack_4bit(const uint32_t* x, const float* scales, float* out, uint64_t n) {
  FOR_EACH(i, n) {
    for (uint32_t k = 0; k < 8; ++k) {
      out[i * 8 + k] = (float)((int32_t)((x[i] >> 4 * k) & 15) - 8) * scales[i / 4];
    }
  }
}

DEVBIN_KERNEL void rgb_to_grey(const uint8_t* rgb, uint8_t* grey, uint64_t n) {
  FOR_EACH(i, n) {
    grey[i] = (uint8_t)((77 * rgb[3 * i] + 150 * rgb[3 * i + 1] + 29 * rgb[3 * i + 2]) >> 8);
  }
}

DEVBIN_KERNEL void splitmix(uint64_t* out, uint64_t seed, uint64_t n) {
  FOR_EACH(i, n) {
    uint64_t z = seed + i * 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    out[i] = z ^ z >> 31;
  }
}

DEVBIN_KERNEL void crc32_rows(const uint8_t* rows, uint32_t width, uint32_t* out, uint64_t n) {
  FOR_EACH(i, n) {
    uint32_t crc = ~0u;
    for (uint32_t k = 0; k < width; ++k) {
      crc ^= rows[i * width + k];
      for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
    }
    out[i] = ~crc;
  }
}

DEVBIN_KERNEL void lower_bound(const float* sorted, uint32_t size, const float* keys, uint32_t* out,
                               uint64_t n) {
  FOR_EACH(i, n) {
    uint32_t low = 0;
    for (uint32_t high = size; low < high;) {
      const uint32_t middle = low + (high - low) / 2;
      if (sorted[middle] < keys[i]) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    out[i] = low;
  }
}

DEVBIN_KERNEL void csr_matvec(const uint32_t* starts, const uint32_t* columns, const double* values,
                              const double* x, double* y, uint64_t rows) {
  FOR_EACH(i, rows) {
    double sum = 0;
    for (uint32_t k = starts[i]; k < starts[i + 1]; ++k) sum += values[k] * x[columns[k]];
    y[i] = sum;
  }
}

DEVBIN_KERNEL void mandelbrot(uint16_t* out, uint32_t width, float step, uint64_t n) {
  FOR_EACH(i, n) {
    const uint64_t row = i / width;
    const float cx = (float)(i % width) * step - 2;
    const float cy = (float)row * step - 1;
    uint16_t count = 0;
    for (float x = 0, y = 0; count < 1000 && x * x + y * y < 4; ++count) {
      const float next = x * x - y * y + cx;
      y = 2 * x * y + cy;
      x = next;
    }
    out[i] = count;
  }
}

DEVBIN_KERNEL void convolve_5x5(const float* in, const float* weights, float* out, uint32_t width,
                                uint32_t height) {
  const uint64_t x = devbin_global_id(0);
  const uint64_t y = devbin_global_id(1);
  if (x + 4 >= width || y + 4 >= height) return;
  float sum = 0;
  for (uint32_t k = 0; k < 25; ++k) sum += weights[k] * in[(y + k / 5) * width + x + k % 5];
  out[y * (width - 4) + x] = sum;
}

DEVBIN_KERNEL void jacobi_3d(const double* in, double* out, uint64_t side) {
  const uint64_t x = devbin_global_id(0) + 1;
  const uint64_t y = devbin_global_id(1) + 1;
  const uint64_t z = devbin_global_id(2) + 1;
  if (x + 1 >= side || y + 1 >= side || z + 1 >= side) return;
  const uint64_t plane = side * side;
  const uint64_t i = z * plane + y * side + x;
  out[i] =
      (in[i - 1] + in[i + 1] + in[i - side] + in[i + side] + in[i - plane] + in[i + plane]) / 6;
}

DEVBIN_KERNEL void momentum_step(float* weights, float* velocity, const float* gradient, float rate,
                                 float momentum, float decay, uint64_t n) {
  FOR_EACH(i, n) {
    velocity[i] = momentum * velocity[i] + gradient[i] + decay * weights[i];
    weights[i] -= rate * velocity[i];
  }
}

DEVBIN_KERNEL void dot(const float* x, const float* y, float* partial, uint64_t n) {
  DEVBIN_SHARED float scratch[kBlock];
  float sum = 0;
  FOR_EACH(i, n) sum += x[i] * y[i];
  sum = block_sum(scratch, sum);
  if (devbin_thread_id(0) == 0) partial[devbin_block_id(0)] = sum;
}

DEVBIN_KERNEL void row_moments(const float* rows, uint32_t width, float* means, float* variances) {
  DEVBIN_SHARED float scratch[kBlock];
  const float* row = rows + (uint64_t)devbin_block_id(0) * width;
  float sum = 0;
  for (uint32_t k = devbin_thread_id(0); k < width; k += kBlock) sum += row[k];
  const float mean = block_sum(scratch, sum) / (float)width;
  sum = 0;
  for (uint32_t k = devbin_thread_id(0); k < width; k += kBlock) {
    sum += (row[k] - mean) * (row[k] - mean);
  }
  sum = block_sum(scratch, sum);
  if (devbin_thread_id(0) != 0) return;
  means[devbin_block_id(0)] = mean;
  variances[devbin_block_id(0)] = sum / (float)width;
}

DEVBIN_KERNEL void block_scan(uint32_t* x) {
  DEVBIN_SHARED uint32_t sums[kBlock];
  const uint32_t t = devbin_thread_id(0);
  sums[t] = x[devbin_global_id(0)];
  for (uint32_t step = 1; step < kBlock; step *= 2) {
    devbin_barrier();
    const uint32_t earlier = t >= step ? sums[t - step] : 0;
    devbin_barrier();
    sums[t] += earlier;
  }
  x[devbin_global_id(0)] = sums[t];
}

DEVBIN_KERNEL void bitonic_sort(int32_t* x) {
  DEVBIN_SHARED int32_t keys[kBlock];
  const uint32_t t = devbin_thread_id(0);
  keys[t] = x[devbin_global_id(0)];
  for (uint32_t run = 2; run <= kBlock; run *= 2) {
    for (uint32_t step = run / 2; step > 0; step /= 2) {
      devbin_barrier();
      const uint32_t other = t ^ step;
      if (other > t && (keys[t] > keys[other]) == ((t & run) == 0)) {
        const int32_t key = keys[t];
        keys[t] = keys[other];
        keys[other] = key;
      }
    }
  }
  devbin_barrier();
  x[devbin_global_id(0)] = keys[t];
}

DEVBIN_KERNEL void histogram(const uint8_t* x, uint32_t* counts, uint64_t n) {
  DEVBIN_SHARED uint32_t bins[kBins];
  const uint32_t t = devbin_thread_id(0);
  bins[t] = 0;
  devbin_barrier();
  FOR_EACH(i, n) devbin_atomic_add(&bins[x[i]], 1u);
  devbin_barrier();
  devbin_atomic_add(&counts[t], bins[t]);
}

DEVBIN_KERNEL void transpose(const float* in, float* out, uint64_t side) {
  DEVBIN_SHARED float tile[kTile][kTile + 1];
  const uint32_t x = devbin_thread_id(0);
  const uint32_t y = devbin_thread_id(1);
  tile[y][x] = in[devbin_global_id(1) * side + devbin_global_id(0)];
  devbin_barrier();
  const uint64_t row = (uint64_t)devbin_block_id(0) * kTile + y;
  out[row * side + (uint64_t)devbin_block_id(1) * kTile + x] = tile[x][y];
}

DEVBIN_KERNEL void matmul(const float* a, const float* b, float* c, uint64_t side) {
  DEVBIN_SHARED float a_tile[kTile][kTile];
  DEVBIN_SHARED float b_tile[kTile][kTile];
  const uint32_t x = devbin_thread_id(0);
  const uint32_t y = devbin_thread_id(1);
  float sum = 0;
  for (uint64_t start = 0; start < side; start += kTile) {
    a_tile[y][x] = a[devbin_global_id(1) * side + start + x];
    b_tile[y][x] = b[(start + y) * side + devbin_global_id(0)];
    devbin_barrier();
    for (uint32_t k = 0; k < kTile; ++k) sum += a_tile[y][k] * b_tile[k][x];
    devbin_barrier();
  }
  c[devbin_global_id(1) * side + devbin_global_id(0)] = sum;
}
