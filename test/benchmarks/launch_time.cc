// Times launches through devbin's typed handle, and through the driver on the same function. Each
// line has the median of ours and of the driver's, in µs a launch.
//
//   launch_time plain PACK       saxpy, against cuLaunchKernel
//   launch_time dependent PACK   a chain of dependent_step, against cuLaunchKernelEx: the calls,
//                                then the replay of a graph that captured them
#include <dlfcn.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <devbin/devbin.hpp>

#include "runtime/cuda/cuda_driver.h"

namespace {

// Short batches, with a wait between, so that the driver's queue never fills and sets the pace.
constexpr int kBatch = 200;

template <typename... Args>
auto driver_function(const char* name) {
  return reinterpret_cast<int (*)(Args...)>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), name));
}

template <typename... Args>
void call_driver(const char* name, Args... args) {
  if (driver_function<Args...>(name)(args...) != 0)
    throw std::runtime_error(std::string(name) + " failed");
}

template <typename Launch>
auto batch_of(Launch launch) {
  return [launch] {
    for (int i = 0; i < kBatch; ++i) launch();
  };
}

double median(std::vector<double> samples) {
  std::ranges::sort(samples);
  return samples[samples.size() / 2];
}

template <typename Ours, typename Theirs>
void compare(devbin::Device device, void* stream, const Ours& our_batch,
             const Theirs& their_batch) {
  const auto time = [&](const auto& batch) {
    device.wait(stream).value();
    const auto start = std::chrono::steady_clock::now();
    batch();
    const auto elapsed = std::chrono::steady_clock::now() - start;
    return std::chrono::duration<double, std::micro>(elapsed).count() / kBatch;
  };
  std::vector<double> ours;
  std::vector<double> theirs;
  for (int round = 0; round < 1001; ++round) {
    const bool ours_first = round % 2 == 0;
    if (ours_first) ours.push_back(time(our_batch));
    theirs.push_back(time(their_batch));
    if (!ours_first) ours.push_back(time(our_batch));
  }
  device.wait(stream).value();
  std::printf("%f %f\n", median(ours), median(theirs));
}

void time_plain(devbin::Device device, devbin::Module module) {
  const auto saxpy = module.kernel<void(float, const float*, float*, uint32_t)>("saxpy").value();
  const auto buffer = device.alloc<float>(64).value();
  float a = 0;
  float* data = buffer.data();
  uint32_t n = 64;

  const auto raw = driver_function<void*, unsigned, unsigned, unsigned, unsigned, unsigned,
                                   unsigned, unsigned, void*, void**, void**>("cuLaunchKernel");
  void* function = saxpy.native();
  const auto through_devbin = [&] { saxpy({.block = 64}, a, data, data, n).value(); };
  const auto through_driver = [&] {
    void* args[] = {&a, static_cast<void*>(&data), static_cast<void*>(&data), &n};
    if (raw(function, 1, 1, 1, 64, 1, 1, 0, nullptr, args, nullptr) != 0) std::abort();
  };
  compare(device, nullptr, batch_of(through_devbin), batch_of(through_driver));
}

/// Captures `batch`. The result replays it, and waits.
template <typename Batch>
auto replay_of(void* stream, const Batch& batch) {
  void* graph = nullptr;
  void* executable = nullptr;
  call_driver("cuStreamBeginCapture_v2", stream, 0);
  batch();
  call_driver("cuStreamEndCapture", stream, &graph);
  call_driver("cuGraphInstantiateWithFlags", &executable, graph, 0ULL);
  return [=] {
    call_driver("cuGraphLaunch", executable, stream);
    call_driver("cuStreamSynchronize", stream);
  };
}

void time_dependent(devbin::Device device, devbin::Module module) {
  using namespace devbin::cuda;
  const auto step = module.kernel<void(uint32_t*, uint32_t)>("dependent_step").value();
  const auto buffer = device.alloc<uint32_t>(1).value();
  const devbin::Stream owner = device.create_stream().value();
  auto* const stream = static_cast<CUstream_st*>(owner.native());
  uint32_t* state = buffer.data();
  uint32_t value = 1;

  const auto raw =
      driver_function<const LaunchExConfig*, void*, void**, void**>("cuLaunchKernelEx");
  void* function = step.native();
  const auto ours =
      batch_of([&] { step.launch({.stream = stream, .dependent = true}, state, value).value(); });
  const auto theirs = batch_of([&] {
    LaunchExAttribute dependent = {kLaunchDependent, {1}};
    const LaunchExConfig config = {{1, 1, 1}, {1, 1, 1}, 0, stream, &dependent, 1};
    void* args[] = {static_cast<void*>(&state), &value};
    if (raw(&config, function, args, nullptr) != 0) std::abort();
  });
  compare(device, stream, ours, theirs);
  compare(device, stream, replay_of(stream, ours), replay_of(stream, theirs));
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) return 2;
  const auto device = devbin::Device::get("cuda:0").value();
  const auto pack = devbin::Pack::open_file(argv[2]).value();
  const devbin::DeviceScope scope = device.enter().value();
  const auto time = std::string_view(argv[1]) == "dependent" ? time_dependent : time_plain;
  time(device, device.load(pack.handle()).value());
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
