// Copies the block's tile of a matrix into shared memory with the tensor memory accelerator.
#pragma once

#include <cuda.h>

#include <cstdint>

template <typename T, int kTile>
__device__ void load_tile(const CUtensorMap& map, T (&tile)[kTile][kTile]) {
  __shared__ uint64_t barrier;
  const auto tile_address = static_cast<uint32_t>(__cvta_generic_to_shared(tile));
  const auto barrier_address = static_cast<uint32_t>(__cvta_generic_to_shared(&barrier));
  const auto x = static_cast<int>(blockIdx.x * kTile);
  const auto y = static_cast<int>(blockIdx.y * kTile);
  const bool leads = threadIdx.x == 0 && threadIdx.y == 0;

  if (leads) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(barrier_address) : "memory");
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  }
  __syncthreads();
  if (leads) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier_address),
                 "r"(static_cast<uint32_t>(sizeof tile))
                 : "memory");
    asm volatile(
        "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
        " [%0], [%1, {%2, %3}], [%4];" ::"r"(tile_address),
        "l"(&map), "r"(x), "r"(y), "r"(barrier_address)
        : "memory");
  }
  // NOLINTNEXTLINE(bugprone-infinite-loop): the assembly sets it.
  for (uint32_t arrived = 0; arrived == 0;) {
    asm volatile(
        "{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], 0;"
        " selp.u32 %0, 1, 0, p; }"
        : "=r"(arrived)
        : "r"(barrier_address)
        : "memory");
  }
}
