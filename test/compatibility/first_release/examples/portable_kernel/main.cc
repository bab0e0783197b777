#include <cstdio>
#include <devbin/devbin.hpp>
#include <numeric>
#include <vector>

#include "reduce.h"

int main() try {
  constexpr uint32_t kCount = 1000;
  constexpr uint32_t kBlocks = (kCount + 255) / 256;
  std::vector<uint32_t> numbers(kCount);
  std::iota(numbers.begin(), numbers.end(), 1);

  auto device = devbin::Device::get().value();
  auto module = device.load(reduce_pack()).value();
  auto block_sums = module.kernel<void(const uint32_t*, uint32_t, uint32_t*)>("block_sums").value();
  auto values = device.upload(numbers).value();
  auto sums = device.alloc<uint32_t>(kBlocks).value();
  block_sums({.grid = kBlocks, .block = 256}, values.data(), kCount, sums.data()).value();

  const std::vector<uint32_t> parts = sums.download().value();
  const uint32_t total = std::reduce(parts.begin(), parts.end());
  std::printf("on %s, from the %s image: 1 + ... + %u = %u\n", device.info().name,
              module.info().target, kCount, total);
  return total == kCount * (kCount + 1) / 2 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
