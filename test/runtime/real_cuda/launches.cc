// Runs launches.cu from TEST_PACK. No driver call fails in the suite Launches, so it also runs
// under compute-sanitizer.
#include <cuda.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <devbin/devbin.hpp>
#include <numeric>

namespace {

using testing::HasSubstr;
using Words = std::vector<uint32_t>;

#define ASSERT_CUDA(call) ASSERT_EQ(call, CUDA_SUCCESS)

class Launches : public testing::Test {
 protected:
  devbin::Kernel<void(uint32_t*)> kernel(const char* name) const {
    return module.kernel<void(uint32_t*)>(name).value();
  }

  void expect_cluster_sums(const char* name, devbin::Dim3 cluster, uint32_t size) const {
    const auto out = device.upload(Words(32)).value();
    kernel(name).launch({.grid = 32, .block = 64, .cluster = cluster}, out.data()).value();
    const Words sums = out.download().value();
    for (uint32_t block = 0; block < 32; ++block)
      ASSERT_EQ(sums[block], block / size * size * size + size * (size + 1) / 2) << size;
  }

  uint32_t resident_blocks() const {
    return kernel("reverse_grid").occupancy(256).value() * device.limits().compute_units;
  }

  devbin::Pack pack = devbin::Pack::open_file(std::getenv("TEST_PACK")).value();
  devbin::Device device = devbin::Device::get("cuda:0").value();
  devbin::Module module = device.load(pack.handle()).value();
};

TEST_F(Launches, AClusterSharesItsMemory) {
  for (const uint32_t size : {1, 2, 8, 16}) expect_cluster_sums("cluster_sums", size, size);
  expect_cluster_sums("cluster_sums_of_4", {0, 0, 0}, 4);
  expect_cluster_sums("cluster_sums_of_4", 4, 4);
}

TEST_F(Launches, TheLargestCooperativeGridSynchronizes) {
  const uint32_t blocks = resident_blocks();
  Words values(size_t{blocks} * 256);
  std::iota(values.begin(), values.end(), 0);
  const auto buffer = device.upload(values).value();
  kernel("reverse_grid")
      .launch({.grid = blocks, .block = 256, .cooperative = true}, buffer.data())
      .value();
  std::ranges::reverse(values);
  EXPECT_EQ(buffer.download().value(), values);
}

TEST_F(Launches, ADependentChainIsCapturedWithProgrammaticEdges) {
  constexpr uint32_t kSteps = 20;
  const auto step = module.kernel<void(uint32_t*, uint32_t)>("dependent_step").value();
  const auto state = device.upload(Words{0}).value();
  const devbin::Stream stream = device.create_stream().value();
  const devbin::DeviceScope scope = device.enter().value();
  auto* const native = static_cast<CUstream>(stream.native());

  CUgraph graph = nullptr;
  ASSERT_CUDA(cuStreamBeginCapture(native, CU_STREAM_CAPTURE_MODE_GLOBAL));
  for (uint32_t value = 1; value <= kSteps; ++value)
    step.launch({.stream = native, .dependent = true}, state.data(), value).value();
  ASSERT_CUDA(cuStreamEndCapture(native, &graph));

  std::array<CUgraphNode, kSteps> from{};
  std::array<CUgraphNode, kSteps> to{};
  std::array<CUgraphEdgeData, kSteps> edges{};
  size_t count = kSteps;
  ASSERT_CUDA(cuGraphGetEdges_v2(graph, from.data(), to.data(), edges.data(), &count));
  EXPECT_EQ(
      std::ranges::count(edges, CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC, &CUgraphEdgeData::type),
      kSteps - 1);

  CUgraphExec executable = nullptr;
  ASSERT_CUDA(cuGraphInstantiate(&executable, graph, 0));
  uint32_t expected = 0;
  for (int replay = 0; replay < 3; ++replay) {
    ASSERT_CUDA(cuGraphLaunch(executable, native));
    for (uint32_t value = 1; value <= kSteps; ++value) expected = expected * 31 + value;
  }
  stream.wait().value();
  EXPECT_EQ(state.download().value()[0], expected);
  ASSERT_CUDA(cuGraphExecDestroy(executable));
  ASSERT_CUDA(cuGraphDestroy(graph));
}

TEST_F(Launches, AnEventOrdersTwoStreamsAndTimesThem) {
  const auto step = module.kernel<void(uint32_t*, uint32_t, uint32_t)>("delayed_step").value();
  const auto state = device.alloc<uint32_t>(2).value();
  const devbin::Stream first = device.create_stream().value();
  const devbin::Stream second = device.create_stream().value();
  const devbin::Event start = device.create_event().value();
  const devbin::Event end = device.create_event().value();

  uint32_t value = 2;
  first.copy(state.data(), &value, sizeof value).value();
  start.record(first.native()).value();
  step.launch({.stream = first.native()}, state.data(), 3, 50).value();
  end.record(first.native()).value();
  second.wait_for(end).value();
  step.launch({.stream = second.native()}, state.data(), 4, 0).value();
  second.copy(state.data() + 1, state.data(), sizeof value).value();
  second.copy(&value, state.data() + 1, sizeof value).value();
  second.wait().value();

  EXPECT_EQ(value, (2 * 31 + 3) * 31 + 4);
  EXPECT_THAT(end.seconds_since(start).value(), testing::AllOf(testing::Gt(0.045), testing::Lt(5)));
}

TEST_F(Launches, NativeHandlesWorkWhileTheDeviceIsEntered) {
  CUcontext current = nullptr;
  {
    const devbin::DeviceScope scope = device.enter().value();
    ASSERT_CUDA(cuCtxGetCurrent(&current));
    EXPECT_EQ(current, device.info().native);
    int blocks = 0;
    ASSERT_CUDA(cuOccupancyMaxActiveBlocksPerMultiprocessor(
        &blocks, static_cast<CUfunction>(kernel("reverse_grid").native()), 256, 0));
    EXPECT_EQ(blocks, kernel("reverse_grid").occupancy(256).value());
  }
  ASSERT_CUDA(cuCtxGetCurrent(&current));
  EXPECT_EQ(current, nullptr);
}

using Rejections = Launches;

TEST_F(Rejections, WhatDoesNotFitLeavesTheContextUsable) {
  const uint32_t blocks = resident_blocks();
  const auto crowded =
      kernel("reverse_grid")
          .launch({.grid = blocks + 1, .block = 256, .cooperative = true}, nullptr);
  EXPECT_EQ(crowded.status(), DEVBIN_INVALID_ARGUMENT);
  EXPECT_THAT(crowded.message(), HasSubstr("at most " + std::to_string(blocks) + " fit"));
  const auto wide = kernel("cluster_sums").launch({.grid = 32, .cluster = 32}, nullptr);
  EXPECT_EQ(wide.status(), DEVBIN_UNSUPPORTED) << wide.message();
  expect_cluster_sums("cluster_sums", 2, 2);
}

TEST_F(Rejections, AFaultNamesTheDeviceAndTheKernel) {
  kernel("cluster_sums").launch({}, nullptr).value();
  EXPECT_THAT(device.wait().message(),
              testing::ContainsRegex("^cuda:0: .*ILLEGAL_ADDRESS.*launched was 'cluster_sums'"));
}

}  // namespace
