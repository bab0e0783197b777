// Launches two instances of tma_tiles.cu on an NVIDIA GPU, and checks every element.
#include <cstdio>
#include <numeric>

#include "tiles_launchers.h"

namespace {

template <typename T, int kTile>
bool scales_tiles(devbin::Device device, CUtensorMapDataType element) {
  constexpr uint32_t kSide = 64;
  std::vector<T> values(size_t{kSide} * kSide);
  std::iota(values.begin(), values.end(), 0);
  const auto in = device.upload(values).value();
  const auto out = device.alloc<T>(values.size()).value();

  CUtensorMap map;
  const cuuint64_t extents[] = {kSide, kSide};
  const cuuint64_t row_bytes[] = {kSide * sizeof(T)};
  const cuuint32_t box[] = {kTile, kTile};
  const cuuint32_t steps[] = {1, 1};
  if (cuTensorMapEncodeTiled(&map, element, 2, in.data(), extents, row_bytes, box, steps,
                             CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_NONE,
                             CU_TENSOR_MAP_L2_PROMOTION_NONE,
                             CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE) != CUDA_SUCCESS) {
    return false;
  }
  const devbin::LaunchOptions shape{{kSide / kTile, kSide / kTile}, {kTile, kTile}};
  tiles::lib::scale_tiles<T, kTile>(device, shape, map, affine{3, -7}, out).value();
  for (T& value : values) value = value * 3 - 7;
  return out.download().value() == values;
}

}  // namespace

int main() try {
  const auto device = devbin::Device::get("cuda:0").value();
  cuCtxSetCurrent(static_cast<CUcontext>(device.info().native));
  std::printf("%d %d\n", scales_tiles<int, 16>(device, CU_TENSOR_MAP_DATA_TYPE_INT32),
              scales_tiles<float, 32>(device, CU_TENSOR_MAP_DATA_TYPE_FLOAT32));
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
