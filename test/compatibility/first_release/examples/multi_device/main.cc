#include <cstdio>
#include <devbin/devbin.hpp>
#include <numeric>
#include <span>
#include <string>
#include <vector>

#include "blas.h"

namespace {

/// Those of the first backend that has any.
std::vector<devbin::Device> all_gpus() {
  std::vector<devbin::Device> devices;
  for (const std::string backend : {"cuda", "hip", "hsa"}) {
    const auto count = devbin::Device::count(backend.c_str());
    for (size_t i = 0; count && i < count.value(); ++i) {
      devices.push_back(devbin::Device::get((backend + ":" + std::to_string(i)).c_str()).value());
    }
    if (!devices.empty()) return devices;
  }
  throw std::runtime_error("this example needs a GPU");
}

struct Share {
  devbin::Buffer<float> x, y;
};

/// Starts y = 2x + y on one device, which loads the image that suits it, and does not wait.
Share start(devbin::Device device, std::span<const float> x, std::span<const float> y) {
  auto module = device.load(blas_pack()).value();
  auto saxpy = module.kernel<void(float, const float*, float*, uint32_t)>("saxpy").value();
  Share share = {device.upload(x).value(), device.upload(y).value()};
  const auto count = static_cast<uint32_t>(x.size());
  saxpy({.grid = (count + 255) / 256, .block = 256}, 2, share.x.data(), share.y.data(), count)
      .value();
  std::printf("%s takes %u elements, with the %s image\n", device.info().name, count,
              module.info().target);
  return share;
}

}  // namespace

int main() try {
  std::vector<float> x(3001), y(x.size(), 1);
  std::iota(x.begin(), x.end(), 0);

  const std::vector<devbin::Device> devices = all_gpus();
  std::vector<Share> shares;
  for (size_t i = 0; i < devices.size(); ++i) {
    const size_t first = x.size() * i / devices.size();
    const size_t count = x.size() * (i + 1) / devices.size() - first;
    shares.push_back(start(devices[i], {&x[first], count}, {&y[first], count}));
  }

  // A download waits for its own device, while the others work on.
  size_t next = 0, right = 0;
  for (const Share& share : shares) {
    for (const float result : share.y.download().value()) right += result == 2 * x[next++] + 1;
  }
  std::printf("%zu of %zu right\n", right, x.size());
  return right == x.size() ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
