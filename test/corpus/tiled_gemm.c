/* One member of a family of similar kernels, as a tuned library has thousands of: a matrix product
 * for which macros choose the tile, the depth of a step, the activation and the epilogue. */
#include <devbin/kernel.h>

enum { kThreads = 16 };

DEVBIN_FN float activate(float x) {
  switch (ACTIVATION) {
    case 1:
      return x > 0 ? x : 0;
    case 2:
      return x > 0 ? x : 0.01F * x;
    case 3:
      return x < 0 ? 0 : x > 6 ? 6 : x;
    case 4:
      return x * (x < -3 ? 0 : x > 3 ? 1 : x * (1.0F / 6) + 0.5F);
    default:
      return x;
  }
}

DEVBIN_KERNEL void NAME(float* c, const float* a, const float* b, const float* extra, float alpha,
                        uint32_t n, uint32_t k) {
  DEVBIN_SHARED float a_tile[DEPTH][kThreads * ROWS];
  DEVBIN_SHARED float b_tile[DEPTH][kThreads * COLUMNS];
  const uint32_t x = devbin_thread_id(0);
  const uint32_t y = devbin_thread_id(1);
  const uint32_t row = (devbin_block_id(1) * kThreads + y) * ROWS;
  const uint32_t column = (devbin_block_id(0) * kThreads + x) * COLUMNS;
  float sums[ROWS][COLUMNS] = {{0}};
  for (uint32_t step = 0; step < k; step += DEPTH) {
    for (uint32_t d = x; d < DEPTH; d += kThreads) {
      for (uint32_t i = 0; i < ROWS; ++i) a_tile[d][y * ROWS + i] = a[(row + i) * k + step + d];
    }
    for (uint32_t d = y; d < DEPTH; d += kThreads) {
      for (uint32_t j = 0; j < COLUMNS; ++j) {
        b_tile[d][x * COLUMNS + j] = b[(step + d) * n + column + j];
      }
    }
    devbin_barrier();
#pragma unroll
    for (uint32_t d = 0; d < DEPTH; ++d) {
      for (uint32_t i = 0; i < ROWS; ++i) {
        for (uint32_t j = 0; j < COLUMNS; ++j) {
          sums[i][j] += a_tile[d][y * ROWS + i] * b_tile[d][x * COLUMNS + j];
        }
      }
    }
    devbin_barrier();
  }
#pragma unroll
  for (uint32_t i = 0; i < ROWS; ++i) {
#pragma unroll
    for (uint32_t j = 0; j < COLUMNS; ++j) {
      const uint32_t at = (row + i) * n + column + j;
      float value = alpha * sums[i][j];
      if (EPILOGUE == 1) value += extra[column + j];
      if (EPILOGUE == 2) value += extra[row + i];
      if (EPILOGUE == 3) value += extra[at];
      if (EPILOGUE == 4) value *= extra[column + j];
      c[at] = activate(value);
    }
  }
}
