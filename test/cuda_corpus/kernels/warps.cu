// Votes, divergent warps and cooperative groups.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

namespace cg = cooperative_groups;

// The block need not be a multiple of 32: lanes that do not exist do not vote.
extern "C" __global__ void warp_votes(const int* x, uint3* votes) {
  const int v = x[blockIdx.x * blockDim.x + threadIdx.x];
  const unsigned positive = __ballot_sync(0xffffffff, v > 0);
  const bool any_zero = __any_sync(0xffffffff, v == 0);
  const bool all_small = __all_sync(0xffffffff, v < 90);
  if (threadIdx.x % 32 == 0)
    votes[blockIdx.x * ((blockDim.x + 31) / 32) + threadIdx.x / 32] =
        make_uint3(positive, any_zero, all_small);
}

// The lower half of each warp finds its sum, while the upper half reverses itself.
extern "C" __global__ void half_warps(const int* x, int* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const int lane = threadIdx.x & 31;
  int v = x[i];
  if (lane < 16) {
    for (int mask = 8; mask > 0; mask >>= 1) v += __shfl_xor_sync(0x0000ffff, v, mask);
  } else {
    v = __shfl_sync(0xffff0000, v, 47 - lane);
  }
  __syncwarp();
  out[i] = v - __shfl_xor_sync(0xffffffff, v, 16) * 2;
}

// Even and odd lanes rotate their values in opposite directions.
extern "C" __global__ void alternate_lanes(const float* x, float* out) {
  __shared__ float staged[96];
  const int t = threadIdx.x, lane = t & 31;
  const float v = x[blockIdx.x * blockDim.x + t];
  if (lane & 1) {
    staged[t] = v;
    __syncwarp(0xaaaaaaaa);
    out[blockIdx.x * blockDim.x + t] = staged[t - lane + ((lane + 2) & 31)];
  } else {
    out[blockIdx.x * blockDim.x + t] = __shfl_sync(0x55555555, v, (lane + 30) & 31);
  }
}

// A lane whose source is outside its group keeps its own value.
__global__ void shuffle_edges(const int* x, int4* out) {
  const int v = x[threadIdx.x];
  int4 r;
  r.x = __shfl_up_sync(0xffffffff, v, 3, 8);
  r.y = __shfl_down_sync(0xffffffff, v, 5);
  r.z = __shfl_sync(0xffffffff, v, threadIdx.x + 1, 4);
  r.w = __shfl_up_sync(0xffffffff, v, 1);
  out[threadIdx.x] = r;
}

// Lanes leave the loop one by one. Each counts its steps, and the lanes that were busy in them.
__global__ void collatz(const unsigned* starts, int2* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned v = starts[i];
  int steps = 0, company = 0;
  unsigned busy = __ballot_sync(0xffffffff, v != 1);
  while (v != 1) {
    v = v & 1 ? 3 * v + 1 : v / 2;
    steps++;
    company += __popc(busy);
    busy = __ballot_sync(busy, v != 1);
  }
  out[i] = make_int2(steps, company);
}

namespace groups {

__device__ int sum_in_group(cg::thread_group group, int* scratch, int v) {
  const int rank = group.thread_rank();
  for (int half = group.size() / 2; half > 0; half /= 2) {
    scratch[rank] = v;
    group.sync();
    if (rank < half) v += scratch[rank + half];
    group.sync();
  }
  return v;
}

__global__ void block_and_tile_sums(const int* x, int* block_sums, int* tile_sums) {
  extern __shared__ int scratch[];
  cg::thread_block block = cg::this_thread_block();
  const int rank = block.thread_rank();
  const int i = block.group_index().x * block.size() + rank;

  int sum = sum_in_group(block, scratch, x[i]);
  if (block.thread_index().x == 0 && block.thread_index().y == 0) block_sums[blockIdx.x] = sum;
  cg::sync(block);

  cg::thread_block_tile<16> tile = cg::tiled_partition<16>(block);
  sum = sum_in_group(tile, scratch + rank / 16 * 16, x[i]);
  if (tile.thread_rank() == 0) tile_sums[i / 16] = sum;
}

template <int Size>
__global__ void tile_statistics(const float* x, float3* out) {
  auto block = cg::this_thread_block();
  auto tile = cg::tiled_partition<Size>(block);
  const float v = x[blockIdx.x * block.num_threads() + block.thread_rank()];
  const float sum = cg::reduce(tile, v, cg::plus<float>());
  const float low = cg::reduce(tile, v, cg::less<float>());
  const float high = cg::reduce(tile, v, cg::greater<float>());
  if (tile.thread_rank() == Size - 1)
    out[blockIdx.x * tile.meta_group_size() + tile.meta_group_rank()] = {sum / Size, low, high};
}

template __global__ void tile_statistics<8>(const float*, float3*);
template __global__ void tile_statistics<32>(const float*, float3*);

__global__ void tile_collectives(const int* x, int* out) {
  const auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  const auto tile = cg::tiled_partition<8>(warp);
  const int v = x[threadIdx.x];

  int prefix = v;
  for (unsigned offset = 1; offset < tile.size(); offset *= 2) {
    const int below = tile.shfl_up(prefix, offset);
    if (tile.thread_rank() >= offset) prefix += below;
  }
  out += 8 * threadIdx.x;
  out[0] = prefix;
  out[1] = tile.shfl(v, 2);
  out[2] = tile.shfl_down(v, 3);
  out[3] = warp.shfl_xor(v, 17);
  out[4] = tile.ballot(v & 1);
  out[5] = tile.any(v > 90) != 0;
  out[6] = tile.all(v > 10) != 0;
  out[7] = cg::reduce(warp, v, cg::bit_xor<int>());
}

// One tile for each row. Tiles of one warp loop for different times, and some leave at once.
__global__ void ragged_row_maxima(const int* starts, const int* x, int* maxima, int rows) {
  auto tile = cg::tiled_partition<4>(cg::this_thread_block());
  const int row = blockIdx.x * tile.meta_group_size() + tile.meta_group_rank();
  if (row >= rows) return;
  int best = -1;
  for (int base = starts[row]; base < starts[row + 1]; base += tile.size()) {
    const int k = base + tile.thread_rank();
    const int v = k < starts[row + 1] ? x[k] : -1;
    best = max(best, cg::reduce(tile, v, [](int a, int b) { return a > b ? a : b; }));
  }
  if (tile.thread_rank() == 0) maxima[row] = best;
}

}  // namespace groups
