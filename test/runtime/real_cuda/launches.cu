// Kernels that give the right result only with a launch attribute, or in the right order.
#include <cooperative_groups.h>

namespace cg = cooperative_groups;

// Each block sums the numbers, from 1, of its cluster's blocks, out of their shared memory.
static __device__ void sum_over_cluster(unsigned* out) {
  __shared__ unsigned number;
  const cg::cluster_group cluster = cg::this_cluster();
  if (threadIdx.x == 0) number = blockIdx.x + 1;
  cluster.sync();
  unsigned sum = 0;
  for (unsigned rank = 0; rank < cluster.num_blocks(); ++rank)
    sum += *cluster.map_shared_rank(&number, static_cast<int>(rank));
  cluster.sync();  // A block's shared memory ends with it.
  if (threadIdx.x == 0) out[blockIdx.x] = sum;
}

extern "C" __global__ void cluster_sums(unsigned* out) { sum_over_cluster(out); }

extern "C" __global__ void __cluster_dims__(4) cluster_sums_of_4(unsigned* out) {
  sum_over_cluster(out);
}

extern "C" __global__ void reverse_grid(unsigned* values) {
  const cg::grid_group grid = cg::this_grid();
  const unsigned mirrored = values[grid.size() - 1 - grid.thread_rank()];
  grid.sync();
  values[grid.thread_rank()] = mirrored;
}

// Lets the next launch start at once, and waits for the previous one.
extern "C" __global__ void dependent_step(unsigned* state, unsigned value) {
  cudaTriggerProgrammaticLaunchCompletion();
  cudaGridDependencySynchronize();
  *state = *state * 31 + value;
}

static __device__ unsigned long long nanoseconds() {
  unsigned long long now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

extern "C" __global__ void delayed_step(unsigned* state, unsigned value, unsigned milliseconds) {
  const unsigned long long end = nanoseconds() + milliseconds * 1000000ULL;
  while (nanoseconds() < end) {
  }
  *state = *state * 31 + value;
}
