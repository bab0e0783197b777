#include <cstdio>
#include <vector>

#include "blas_launchers.h"

int main() try {
  auto device = devbin::Device::get().value();  // The first GPU, else the CPU.
  auto x = device.upload(std::vector<float>(1024, 1)).value();
  auto y = device.upload(std::vector<float>(1024, 3)).value();
  blas::saxpy(device, {.grid = 4, .block = 256}, 2, x, y, 1024).value();
  std::printf("on %s: 2 * 1 + 3 = %g\n", device.info().name, y.download().value().back());
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
