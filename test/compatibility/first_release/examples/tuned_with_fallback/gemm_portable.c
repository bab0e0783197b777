#include <devbin/kernel.h>

#include "tile.h"

DEVBIN_KERNEL void gemm(const int8_t* a, const int8_t* b, int32_t* c, uint32_t n, uint32_t k) {
  for (uint32_t i = devbin_thread_id(0); i < kTileRows * kTileColumns; i += kTileThreads) {
    uint64_t row = devbin_block_id(1) * kTileRows + i / kTileColumns;
    uint64_t column = devbin_block_id(0) * kTileColumns + i % kTileColumns;
    int32_t sum = 0;
    for (uint32_t depth = 0; depth < k; ++depth) sum += a[row * k + depth] * b[column * k + depth];
    c[row * n + column] = sum;
  }
}
