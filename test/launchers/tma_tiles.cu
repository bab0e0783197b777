// A templated kernel that reads its tiles with the tensor memory accelerator, and scales them.
#include <cuda.h>

#include "../runtime/real_cuda/load_tile.cuh"
#include "params.h"

namespace lib {

template <typename T, int kTile>
__global__ void scale_tiles(const __grid_constant__ CUtensorMap map, affine by, T* out) {
  __shared__ alignas(128) T tile[kTile][kTile];
  load_tile(map, tile);
  const unsigned row = blockIdx.y * kTile + threadIdx.y;
  const unsigned column = blockIdx.x * kTile + threadIdx.x;
  out[row * gridDim.x * kTile + column] = tile[threadIdx.y][threadIdx.x] * by.scale + by.offset;
}

}  // namespace lib
