// Launch attributes, streams and events over the stand-in CUDA driver: what it is asked to do.
#include <gmock/gmock.h>

#include <devbin/devbin.hpp>

#include "build_tools/pack/pack_writer.h"
#include "runtime/module.h"
#include "test/runtime/fake_cuda/fake_cuda.h"

namespace devbin {
namespace {

using fake_cuda::Attributes;
using testing::HasSubstr;
using testing::StartsWith;

class Launching : public testing::Test {
 protected:
  ~Launching() override {
    EXPECT_EQ(driver.misuses.exchange(0), 0);
    EXPECT_THAT(fake_cuda::context_stack(), testing::IsEmpty());
  }

  /// The stand-in treats an image that says "compute_75" as compiled for that.
  Pack write_modules() const {
    const TargetMap map;
    std::vector<DeviceImage> images;
    for (const char* module : {"native", "compute_75"}) {
      DeviceImage& image = images.emplace_back();
      image.module = module;
      image.target = map.find_target("compute_75").value();
      image.rule = map.rule(image.target);
      image.kernels = {{{.name = "step", .params = {{0, 4}}, .args_size = 4}}};
      image.read_bytes = [module] { return SharedBytes{module, nullptr}; };
    }
    write_pack(std::move(images), {}, directory.path() / "k.dbpack");
    return Pack::open_file((directory.path() / "k.dbpack").c_str()).value();
  }

  Kernel<void(int)> step_on(Device device, const char* module = "native") const {
    return device.load(pack.handle(), module).value().kernel<void(int)>("step").value();
  }

  devbin_kernel described_as(KernelInfo info, Device device) const {
    info.params = {{0, 4}};
    return {info, *device.load(pack.handle(), "native").value().handle()->image, *device.handle()};
  }

  /// Expects the launch to fail with `status` and to launch nothing. Returns the message.
  std::string rejection(devbin_status status, devbin_kernel* kernel, const LaunchOptions& options) {
    driver.last_launch = {};
    EXPECT_EQ(detail::launch(kernel, options, args.data(), 1), status);
    EXPECT_EQ(driver.last_launch.context, 0);
    return devbin_last_error();
  }

  fake_cuda::State& driver = fake_cuda::state();
  TemporaryDirectory directory;
  Pack pack = write_modules();
  Device hopper = Device::get("cuda:0").value();
  Device ampere = Device::get("cuda:1").value();  ///< The stand-in gives it no attribute.
  Kernel<void(int)> step = step_on(hopper);
  int value = 7;
  std::array<const void*, 1> args = {&value};
  devbin_launch_config eight_blocks = {{8, 1, 1}, {1, 1, 1}, 0, nullptr};
};

TEST_F(Launching, EachAttributeReachesTheDriver) {
  step.launch({{4, 6, 2}, 32, 100, &value, {2, 3, 1}, true, true}, 5).value();
  EXPECT_EQ(driver.last_launch.attributes, (Attributes{{2, 3, 1}, true, true}));
  EXPECT_THAT(driver.last_launch.grid, testing::ElementsAre(4, 6, 2));
  EXPECT_THAT(driver.last_launch.block, testing::ElementsAre(32, 1, 1));
  EXPECT_EQ(driver.last_launch.shared, 100);
  EXPECT_EQ(driver.last_launch.stream, &value);
  EXPECT_EQ(driver.last_launch.first_argument, 5);
  hopper.wait(&value).value();

  step.launch({.dependent = true}, 5).value();
  EXPECT_EQ(driver.last_launch.attributes, Attributes{.dependent = true});
  step.launch({.grid = 16, .cluster = 16}, 5).value();
  EXPECT_EQ(driver.last_launch.attributes, (Attributes{{16, 1, 1}}));
}

TEST_F(Launching, WhatTheDeviceOrTheCodeLacksIsUnsupported) {
  devbin_kernel* old_gpu = step_on(ampere).handle();
  EXPECT_THAT(rejection(DEVBIN_UNSUPPORTED, old_gpu, {.grid = 2, .cluster = 2}),
              StartsWith("kernel 'step' on cuda:1: the device does not support clusters"));
  EXPECT_THAT(rejection(DEVBIN_UNSUPPORTED, old_gpu, {.cooperative = true}),
              HasSubstr("does not support cooperative launches"));
  EXPECT_THAT(rejection(DEVBIN_UNSUPPORTED, old_gpu, {.dependent = true}), HasSubstr("sm_86"));
  EXPECT_THAT(
      rejection(DEVBIN_UNSUPPORTED, step_on(hopper, "compute_75").handle(), {.dependent = true}),
      HasSubstr("compiled for sm_75"));
  EXPECT_THAT(rejection(DEVBIN_UNSUPPORTED, step.handle(), {.grid = 32, .cluster = 32}),
              HasSubstr("cannot run it in clusters of 32 blocks"));

  const devbin_launch_attribute off[] = {{DEVBIN_LAUNCH_COOPERATIVE, {0}},
                                         {DEVBIN_LAUNCH_DEPENDENT, {0}}};
  EXPECT_EQ(devbin_launch_ex(old_gpu, &eight_blocks, off, 2, args.data(), nullptr, 1), DEVBIN_OK);
}

TEST_F(Launching, AGridMustFitItsClusterAndACooperativeOneTheDevice) {
  EXPECT_THAT(
      rejection(DEVBIN_INVALID_ARGUMENT, step.handle(), {.grid = {4, 3}, .cluster = {2, 2}}),
      HasSubstr("4 x 3 x 1 blocks is not a multiple of the cluster of 2 x 2 x 1"));
  const uint32_t resident = step.occupancy(512).value() * hopper.limits().compute_units;
  EXPECT_TRUE(step.launch({.grid = resident, .block = 512, .cooperative = true}, 1));
  EXPECT_THAT(rejection(DEVBIN_INVALID_ARGUMENT, step.handle(),
                        {.grid = resident + 1, .block = 512, .cooperative = true}),
              HasSubstr("the 41 blocks of a cooperative grid cannot all be resident; at most 40"));
  EXPECT_EQ(step.occupancy(0).status(), DEVBIN_INVALID_ARGUMENT);
  EXPECT_EQ(step.occupancy(513).status(), DEVBIN_INVALID_ARGUMENT);
}

TEST_F(Launching, MalformedAttributesAreRejected) {
  const auto error = [&](const std::vector<devbin_launch_attribute>& list) {
    EXPECT_EQ(devbin_launch_ex(step.handle(), &eight_blocks, list.data(), list.size(), args.data(),
                               nullptr, 1),
              DEVBIN_INVALID_ARGUMENT);
    return std::string(devbin_last_error());
  };
  EXPECT_THAT(error({{0, {}}}), HasSubstr("attribute 0 is unknown"));
  EXPECT_THAT(error({{99, {}}}), HasSubstr("attribute 99 is unknown"));
  EXPECT_THAT(error({{DEVBIN_LAUNCH_DEPENDENT, {0}}, {DEVBIN_LAUNCH_DEPENDENT, {1}}}),
              HasSubstr("is repeated"));
  EXPECT_THAT(error({{DEVBIN_LAUNCH_COOPERATIVE, {2}}}), HasSubstr("use 0 or 1"));
  EXPECT_THAT(error({{DEVBIN_LAUNCH_CLUSTER, {2}}}), HasSubstr("use 1 for an unused dimension"));
  EXPECT_EQ(devbin_launch_ex(step.handle(), &eight_blocks, nullptr, 1, args.data(), nullptr, 1),
            DEVBIN_INVALID_ARGUMENT);
}

TEST_F(Launching, AnEmptyGridDoesNothingOnlyInTheNewCall) {
  const long calls = driver.calls;
  EXPECT_TRUE(step.launch({.grid = {4, 0}}, 1));
  EXPECT_EQ(driver.calls, calls);
  EXPECT_EQ(step({.grid = {4, 0}}, 1).status(), DEVBIN_INVALID_ARGUMENT);
}

TEST_F(Launching, AKernelsOwnClusterIsUsedAndCannotBeChanged) {
  const KernelInfo info{.name = "_Z1k", .required_cluster = {4, 1, 1}, .cxx_name = "lib::k<4>"};
  devbin_kernel kernel = described_as(info, hopper);
  ASSERT_EQ(devbin_launch(&kernel, &eight_blocks, args.data(), nullptr, 1), DEVBIN_OK);
  EXPECT_EQ(driver.last_launch.attributes, (Attributes{{4, 1, 1}}));
  EXPECT_EQ(detail::launch(&kernel, {.grid = 8, .cluster = 4}, args.data(), 1), DEVBIN_OK);
  EXPECT_THAT(rejection(DEVBIN_INVALID_ARGUMENT, &kernel, {.grid = 8, .cluster = 2}),
              StartsWith("kernel 'lib::k<4>': it was built for clusters of 4 x 1 x 1, not 2 x"));
  EXPECT_THAT(rejection(DEVBIN_INVALID_ARGUMENT, &kernel, {.grid = 6}), HasSubstr("multiple"));

  devbin_kernel on_old_gpu = described_as(info, ampere);
  EXPECT_EQ(devbin_launch(&on_old_gpu, &eight_blocks, args.data(), nullptr, 1), DEVBIN_UNSUPPORTED);
}

TEST_F(Launching, AKernelThatNeedsAClusterMustBeGivenOne) {
  devbin_kernel kernel = described_as({.name = "k", .needs_cluster = true}, hopper);
  EXPECT_EQ(devbin_launch(&kernel, &eight_blocks, args.data(), nullptr, 1),
            DEVBIN_INVALID_ARGUMENT);
  EXPECT_THAT(rejection(DEVBIN_INVALID_ARGUMENT, &kernel, {}), HasSubstr("launched in clusters"));
  EXPECT_EQ(detail::launch(&kernel, {.grid = 8, .cluster = 2}, args.data(), 1), DEVBIN_OK);
}

TEST_F(Launching, DriverErrorsNameTheKernelAndTheDevice) {
  const auto error_of_last_call = [&](const auto& action) {
    const long before = driver.calls;
    action().value();
    driver.failing_call = 2 * driver.calls - before - 1;
    return std::string(action().message());
  };
  const auto wait = [&] { return hopper.wait(); };
  EXPECT_THAT(error_of_last_call([&] { return step({}, 1); }),
              StartsWith("kernel 'step' on cuda:0: cuLaunchKernel: "));
  EXPECT_EQ(error_of_last_call(wait),
            "cuda:0: cuStreamSynchronize: CUDA_ERROR_UNKNOWN (999); the last kernel launched was "
            "'step'");
  pack = Pack();
  EXPECT_EQ(error_of_last_call(wait), "cuda:0: cuStreamSynchronize: CUDA_ERROR_UNKNOWN (999)");
}

TEST_F(Launching, AnEventOrdersTwoStreamsAndAllAreReleased) {
  {
    const Stream first = hopper.create_stream().value();
    const Stream second = hopper.create_stream().value();
    const Event start = hopper.create_event().value();
    const Event end = hopper.create_event().value();
    EXPECT_EQ(driver.live_streams + driver.live_events, 4);
    start.record(first.native()).value();
    EXPECT_THAT(end.seconds_since(start).message(), HasSubstr("'end' was never recorded"));
    second.wait_for(start).value();
    EXPECT_EQ(driver.stream_waits.back(), std::pair(second.native(), first.native()));
    end.record(second.native()).value();
    EXPECT_DOUBLE_EQ(end.seconds_since(start).value(), 1e-3);
    EXPECT_THAT(ampere.create_stream().value().wait_for(end).message(),
                HasSubstr("the event belongs to cuda:0"));
  }
  EXPECT_EQ(driver.live_streams + driver.live_events, 0);
}

TEST_F(Launching, ADownloadWaitsForACopyOnAStream) {
  const auto buffer = hopper.alloc<int>(1).value();
  const Stream stream = hopper.create_stream().value();
  const int early = driver.early_downloads;
  stream.copy(buffer.data(), &value, sizeof value).value();
  EXPECT_EQ(buffer.download().value()[0], value);
  EXPECT_EQ(driver.early_downloads, early);
}

TEST_F(Launching, EnteredDevicesNestAndMustBeLeftInOrder) {
  const DeviceScope outer = hopper.enter().value();
  {
    const DeviceScope inner = ampere.enter().value();
    EXPECT_EQ(Device::get("cuda").value().handle(), ampere.handle());
    EXPECT_EQ(devbin_device_leave(hopper.handle(), nullptr), DEVBIN_INVALID_ARGUMENT);
  }
  EXPECT_THAT(fake_cuda::context_stack(), testing::ElementsAre(hopper.info().native));
}

TEST_F(Launching, LimitsAreTheDrivers) {
  EXPECT_THAT(hopper.limits(), testing::FieldsAre(10, 32, 100 << 10, 101 << 10));
}

}  // namespace
}  // namespace devbin
