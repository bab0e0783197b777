// Times a launch through devbin's typed handle, and through cuLaunchKernel on the same function.
// Prints the median of each, in µs a launch.
//
//   launch_time PACK     whose one module has saxpy
#include <dlfcn.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <devbin/devbin.hpp>

namespace {

// Short batches, with a wait between, so that the driver's queue never fills and sets the pace.
template <typename Launch>
double time_batch(devbin::Device device, const Launch& launch) {
  constexpr int kLaunches = 200;
  device.wait().value();
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < kLaunches; ++i) launch();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
             .count() /
         kLaunches;
}

double median(std::vector<double> samples) {
  std::ranges::sort(samples);
  return samples[samples.size() / 2];
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) return 2;
  const auto device = devbin::Device::get("cuda:0").value();
  const auto pack = devbin::Pack::open_file(argv[1]).value();
  const auto saxpy = device.load(pack.handle())
                         .value()
                         .kernel<void(float, const float*, float*, uint32_t)>("saxpy")
                         .value();
  const auto buffer = device.alloc<float>(64).value();
  float a = 0;
  float* data = buffer.data();
  uint32_t n = 64;

  void* driver = dlopen("libcuda.so.1", RTLD_NOW);
  reinterpret_cast<int (*)(void*)>(dlsym(driver, "cuCtxSetCurrent"))(device.info().native);
  const auto raw =
      reinterpret_cast<int (*)(void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                               unsigned, void*, void**, void**)>(dlsym(driver, "cuLaunchKernel"));
  void* function = saxpy.native();
  const auto through_devbin = [&] { saxpy({.block = 64}, a, data, data, n).value(); };
  const auto through_driver = [&] {
    void* args[] = {&a, static_cast<void*>(&data), static_cast<void*>(&data), &n};
    if (raw(function, 1, 1, 1, 64, 1, 1, 0, nullptr, args, nullptr) != 0) std::abort();
  };

  std::vector<double> ours;
  std::vector<double> theirs;
  for (int round = 0; round < 1001; ++round) {
    const bool ours_first = round % 2 == 0;
    if (ours_first) ours.push_back(time_batch(device, through_devbin));
    theirs.push_back(time_batch(device, through_driver));
    if (!ours_first) ours.push_back(time_batch(device, through_devbin));
  }
  std::printf("%f %f\n", median(ours), median(theirs));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
