// Copies one tile of a matrix into shared memory with the tensor memory accelerator, and writes it
// out scaled. The small parameters around the map show whether its alignment is respected.
#include "load_tile.cuh"

constexpr int kTile = 16;

extern "C" __global__ void scale_tiles(uint8_t factor, const __grid_constant__ CUtensorMap map,
                                       int16_t bias, int* out) {
  __shared__ alignas(128) int tile[kTile][kTile];
  load_tile(map, tile);
  const unsigned x = blockIdx.x * kTile;
  const unsigned y = blockIdx.y * kTile;
  const unsigned width = gridDim.x * kTile;
  out[(y + threadIdx.y) * width + x + threadIdx.x] = tile[threadIdx.y][threadIdx.x] * factor + bias;
}
