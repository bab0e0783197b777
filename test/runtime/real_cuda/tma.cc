// Runs tma.cu from TEST_PACK, which must choose the image of TEST_TARGET.
#include <cuda.h>
#include <gmock/gmock.h>

#include <devbin/devbin.hpp>
#include <numeric>

namespace {

TEST(Tma, ATensorMapPassesByValue) {
  constexpr uint32_t kWidth = 64;
  constexpr uint32_t kHeight = 48;
  constexpr uint32_t kTile = 16;
  const auto pack = devbin::Pack::open_file(std::getenv("TEST_PACK")).value();
  const auto device = devbin::Device::get("cuda:0").value();
  const auto module = device.load(pack.handle()).value();
  EXPECT_STREQ(module.info().target, std::getenv("TEST_TARGET"));

  std::vector<int> values(size_t{kWidth} * kHeight);
  std::iota(values.begin(), values.end(), 0);
  const auto in = device.upload(values).value();
  const auto out = device.upload(std::vector<int>(values.size())).value();

  CUtensorMap map;
  const cuuint64_t extents[] = {kWidth, kHeight};
  const cuuint64_t row_bytes[] = {kWidth * sizeof(int)};
  const cuuint32_t box[] = {kTile, kTile};
  const cuuint32_t steps[] = {1, 1};
  ASSERT_EQ(cuCtxSetCurrent(static_cast<CUcontext>(device.info().native)), CUDA_SUCCESS);
  ASSERT_EQ(
      cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_INT32, 2, in.data(), extents, row_bytes,
                             box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_NONE,
                             CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE),
      CUDA_SUCCESS);

  const auto scale =
      module.kernel<void(uint8_t, CUtensorMap, int16_t, int*)>("scale_tiles").value();
  scale({{kWidth / kTile, kHeight / kTile}, {kTile, kTile}}, 3, map, -7, out.data()).value();
  for (int& value : values) value = value * 3 - 7;
  EXPECT_EQ(out.download().value(), values);
}

}  // namespace
