// Times launches through devbin's typed handle, and through the driver on the same function. Each
// line has the median of ours and of the driver's, in µs a launch.
//
//   launch_time plain PACK       saxpy, against cuLaunchKernel
//   launch_time dependent PACK   a chain of dependent_step, against cuLaunchKernelEx: the calls,
//                                then the replay of a graph that captured them
#include <cstdio>
#include <devbin/devbin.hpp>

#include "runtime/cuda/cuda_driver.h"
#include "test/benchmarks/compare_launches.h"

namespace {

// Short batches, with a wait between, so that the driver's queue never fills and sets the pace.
void time_plain(devbin::Device device, devbin::Module module) {
  const auto saxpy = module.kernel<void(float, const float*, float*, uint32_t)>("saxpy").value();
  compare_saxpy(device, saxpy.native(), [&](float a, float* data, uint32_t n) {
    saxpy({.block = 64}, a, data, data, n).value();
  });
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
