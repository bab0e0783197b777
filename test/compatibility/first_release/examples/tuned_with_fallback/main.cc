#include <algorithm>
#include <cstdio>
#include <devbin/devbin.hpp>
#include <numeric>
#include <vector>

#include "gemm.h"
#include "tile.h"

namespace {

constexpr size_t kM = 128, kN = 48, kK = 96;

/// Irregular, so that an element taken from the wrong place shows.
std::vector<int8_t> make_matrix(size_t rows, uint32_t seed) {
  std::vector<int8_t> matrix(rows * kK);
  std::ranges::generate(matrix, [&] { return (seed = seed * 1664525 + 1013904223) >> 24; });
  return matrix;
}

}  // namespace

int main() try {
  const std::vector<int8_t> a = make_matrix(kM, 1), b = make_matrix(kN, 2);

  auto device = devbin::Device::get().value();
  auto module = device.load(gemm_pack()).value();
  using Gemm = void(const int8_t*, const int8_t*, int32_t*, uint32_t, uint32_t);
  auto gemm = module.kernel<Gemm>("gemm").value();
  auto device_a = device.upload(a).value();
  auto device_b = device.upload(b).value();
  auto device_c = device.alloc<int32_t>(kM * kN).value();
  const devbin::LaunchConfig launch = {.grid = {kN / kTileColumns, kM / kTileRows},
                                       .block = kTileThreads};
  gemm(launch, device_a.data(), device_b.data(), device_c.data(), kN, kK).value();
  const std::vector<int32_t> c = device_c.download().value();

  size_t right = 0;
  for (size_t i = 0; i < c.size(); ++i) {
    const int8_t* row = &a[i / kN * kK];
    right += c[i] == std::inner_product(row, row + kK, &b[i % kN * kK], 0);
  }
  std::printf("gemm on %s, from the %s image: %zu of %zu right\n", device.info().name,
              module.info().target, right, c.size());
  return right == c.size() ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
