/* Each of the two waves computes 16x16 parts of the tile with V_MFMA_I32_16X16X32_I8. A lane gives
 * it 8 bytes of one row of each operand, and gets 4 rows of one column of the result. */
#include <devbin/kernel.h>

#include "tile.h"

typedef int32_t int32x4 __attribute__((vector_size(16)));

DEVBIN_KERNEL void gemm(const int8_t* a, const int8_t* b, int32_t* c, uint32_t n, uint32_t k) {
  uint64_t wave = devbin_thread_id(0) / 64;
  uint64_t line = devbin_thread_id(0) % 16;
  uint64_t quarter = devbin_thread_id(0) % 64 / 16;
  uint64_t column = (uint64_t)devbin_block_id(0) * kTileColumns + line;
  for (uint64_t part = wave; part < kTileRows / 16; part += 2) {
    uint64_t top = (uint64_t)devbin_block_id(1) * kTileRows + part * 16;
    int32x4 sums = {0};
    for (uint64_t depth = quarter * 8; depth < k; depth += kTileDepth) {
      int64_t from_a = *(const int64_t*)&a[(top + line) * k + depth];
      int64_t from_b = *(const int64_t*)&b[column * k + depth];
      sums = __builtin_amdgcn_mfma_i32_16x16x32_i8(from_a, from_b, sums, 0, 0, 0);
    }
    for (int i = 0; i < 4; ++i) c[(top + quarter * 4 + i) * n + column] = sums[i];
  }
}
