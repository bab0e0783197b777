/* The block's four warps compute each 64x8 half of the tile with wgmma, which only sm_90a has. It
 * takes a from registers, and b from shared memory in "core matrices" of 8 rows of 16 bytes. */
#include <devbin/kernel.h>

#include "tile.h"

/* Adds to `sums` the product of this thread's `a` and the two core matrices at `b`. */
static DEVBIN_FN void multiply_add(const uint32_t* a, const uint64_t* b, int32_t* sums) {
  uint64_t address;
  __asm__("cvta.to.shared.u64 %0, %1;" : "=l"(address) : "l"(b));
  /* The address, and the distances between core matrices, all in units of 16 bytes. */
  uint64_t descriptor = (address & 0x3ffff) >> 4 | 8ULL << 16 | 8ULL << 32;
  __asm__ volatile(
      "wgmma.fence.sync.aligned;\n"
      "wgmma.mma_async.sync.aligned.m64n8k32.s32.s8.s8 {%0, %1, %2, %3}, {%4, %5, %6, %7}, %8, 1;\n"
      "wgmma.commit_group.sync.aligned;\n"
      "wgmma.wait_group.sync.aligned 0;"
      : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(descriptor)
      : "memory");
}

DEVBIN_KERNEL void gemm(const int8_t* a, const int8_t* b, int32_t* c, uint32_t n, uint32_t k) {
  DEVBIN_SHARED uint64_t cores[4][16] __attribute__((aligned(128)));
  uint64_t thread = devbin_thread_id(0);
  uint64_t left = (uint64_t)devbin_block_id(0) * kTileColumns;
  /* A thread holds parts of this row, and of the one 8 below. */
  uint64_t row = (uint64_t)devbin_block_id(1) * kTileRows + thread / 32 * 16 + thread % 32 / 4;
  int32_t sums[2][4] = {{0}};

  for (uint64_t depth = 0; depth < k; depth += kTileDepth) {
    if (thread < 64) {
      uint64_t core = thread / 16, word = thread % 16;
      uint64_t column = left + core / 2 * 8 + word / 2;
      cores[core][word] = *(const uint64_t*)&b[column * k + depth + core % 2 * 16 + word % 2 * 8];
    }
    uint32_t from_a[4];
    for (uint64_t i = 0; i < 4; ++i) {
      from_a[i] = *(const uint32_t*)&a[(row + i % 2 * 8) * k + depth + i / 2 * 16 + thread % 4 * 4];
    }
    /* wgmma reads shared memory through the asynchronous proxy. */
    __asm__ volatile("fence.proxy.async;" : : : "memory");
    devbin_barrier();
    multiply_add(from_a, cores[0], sums[0]);
    multiply_add(from_a, cores[2], sums[1]);
    devbin_barrier();
  }

  for (uint64_t half = 0; half < 2; ++half) {
    for (uint64_t i = 0; i < 4; ++i) {
      c[(row + i / 2 * 8) * n + left + half * 8 + thread % 4 * 2 + i % 2] = sums[half][i];
    }
  }
}
