// Runs on the device that TEST_DEVICE names, from the image whose target is TEST_TARGET.
#include <devbin/builtins.h>
#include <gmock/gmock.h>

#include <cstring>
#include <devbin/devbin.hpp>
#include <numeric>
#include <thread>

#include "affine.h"
#include "kernels.h"

namespace {

using testing::AllOf;
using testing::HasSubstr;
using Bytes = std::vector<uint8_t>;
using Saxpy = void(float, const float*, float*, uint32_t);

template <typename T>
std::vector<T> counting(size_t size, T first = 0) {
  std::vector<T> values(size);
  std::iota(values.begin(), values.end(), first);
  return values;
}

class EveryBackend : public testing::Test {
 protected:
  void check_saxpy(float a) const {
    const auto x = device.upload(counting<float>(1024)).value();
    const auto y = device.upload(std::vector<float>(1024, 1)).value();
    module.kernel<Saxpy>("saxpy")
        .value()({.grid = 16, .block = 64}, a, x.data(), y.data(), 1000)
        .value();
    device.wait().value();
    const std::vector<float> result = y.download().value();
    for (size_t i = 0; i < 1024; ++i)
      ASSERT_EQ(result[i], i < 1000 ? a * static_cast<float>(i) + 1 : 1) << i;
  }

  std::string backend() const {
    const std::string name = device.info().name;
    return name.substr(0, name.find(':'));
  }

  devbin::Device device = devbin::Device::get(std::getenv("TEST_DEVICE")).value();
  devbin::Module module = device.load(kernels_pack()).value();
};

TEST_F(EveryBackend, TakesTheExpectedImage) {
  EXPECT_STREQ(module.info().target, std::getenv("TEST_TARGET"));
  EXPECT_STREQ(device.load(devbin_builtins_pack()).value().info().target,
               std::getenv("TEST_TARGET"));
  EXPECT_NE(module.native(), nullptr);
  std::printf("%s: %s (%s)\n", device.info().name, device.info().product, device.info().model);
}

TEST_F(EveryBackend, Saxpy) { check_saxpy(2); }

TEST_F(EveryBackend, SaxpyFromManyThreads) {
  std::vector<std::jthread> threads;
  threads.reserve(8);
  for (const float a : counting<float>(8)) threads.emplace_back([this, a] { check_saxpy(a); });
}

TEST_F(EveryBackend, AnEventOrdersTwoStreamsAndTimesThem) {
  constexpr uint32_t kSize = 1024;
  constexpr size_t kBytes = kSize * sizeof(float);
  constexpr int kLaunches = 50;
  const auto saxpy = module.kernel<Saxpy>("saxpy").value();
  const auto x = device.alloc<float>(kSize).value();
  const auto y = device.upload(std::vector<float>(kSize)).value();
  const auto z = device.upload(std::vector<float>(kSize, 1)).value();
  const devbin::Stream first = device.create_stream().value();
  const devbin::Stream second = device.create_stream().value();
  const devbin::Event start = device.create_event().value();
  const devbin::Event summed = device.create_event().value();
  ASSERT_NE(first.native(), second.native());

  const std::vector<float> input = counting<float>(kSize);
  const auto before = std::chrono::steady_clock::now();
  first.copy(x.data(), input.data(), kBytes).value();
  start.record(first.native()).value();
  for (int i = 0; i < kLaunches; ++i)
    saxpy.launch({16, 64, 0, first.native()}, 1, x.data(), y.data(), kSize).value();
  summed.record(first.native()).value();
  second.wait_for(summed).value();
  saxpy.launch({16, 64, 0, second.native()}, 2, y.data(), z.data(), kSize).value();
  std::vector<float> result(kSize);
  second.copy(x.data(), z.data(), kBytes).value();
  second.copy(result.data(), x.data(), kBytes).value();
  second.wait().value();
  const std::chrono::duration<double> whole = std::chrono::steady_clock::now() - before;

  for (size_t i = 0; i < kSize; ++i) ASSERT_EQ(result[i], 2 * kLaunches * input[i] + 1) << i;
  const double seconds = summed.seconds_since(start).value();
  // The simulated driver writes no timestamps, so HIP's figure means nothing there.
  if (backend() != "hip") EXPECT_THAT(seconds, AllOf(testing::Gt(0), testing::Lt(whole.count())));
}

TEST_F(EveryBackend, WorkOnADestroyedStreamCompletes) {
  const auto x = device.upload(std::vector<float>{1}).value();
  const auto y = device.upload(std::vector<float>{0}).value();
  const auto saxpy = module.kernel<Saxpy>("saxpy").value();
  for (int round = 1; round <= 3; ++round) {
    {
      const devbin::Stream stream = device.create_stream().value();
      for (int i = 0; i < 20; ++i)
        saxpy.launch({.stream = stream.native()}, 1, x.data(), y.data(), 1).value();
    }
    EXPECT_EQ(y.download().value()[0], 20 * round);
  }
}

TEST_F(EveryBackend, AnAttributeIsHonouredOrNothingIsLaunched) {
  const auto x = device.upload(std::vector<float>{1, 2}).value();
  const auto saxpy = module.kernel<Saxpy>("saxpy").value();
  const devbin::LaunchOptions launches[] = {
      {.grid = 2, .cluster = 2}, {.grid = 2, .cooperative = true}, {.grid = 2, .dependent = true}};
  for (const devbin::LaunchOptions& options : launches) {
    const auto y = device.upload(std::vector<float>(2)).value();
    const devbin::Result<> launched = saxpy.launch(options, 1, x.data(), y.data(), 2);
    EXPECT_EQ(y.download().value(), launched ? x.download().value() : std::vector<float>(2));
    if (launched) {
      EXPECT_TRUE(backend() == "cuda" || (backend() == "hip" && options.cooperative));
    } else {
      EXPECT_EQ(launched.status(), DEVBIN_UNSUPPORTED);
      EXPECT_THAT(launched.message(), AllOf(HasSubstr("'saxpy'"), HasSubstr(device.info().name)));
    }
  }
  EXPECT_TRUE(saxpy.launch({.grid = 0}, 1, nullptr, nullptr, 2));
  EXPECT_TRUE(device.wait());
}

TEST_F(EveryBackend, ReportsItsLimitsAndAKernelsOccupancy) {
  const devbin_device_limits& limits = device.limits();
  EXPECT_GT(limits.compute_units, 0);
  EXPECT_EQ(limits.wave_size, std::string_view(device.info().model).starts_with("gfx9") ? 64 : 32);
  EXPECT_GE(limits.shared_per_block, 48 << 10);
  EXPECT_GE(limits.shared_per_unit, limits.shared_per_block);

  const auto reverse = module.kernel<void(uint32_t*, uint32_t)>("reverse").value();
  const auto blocks = reverse.occupancy(64, limits.shared_per_block);
  if (backend() == "hsa") {
    EXPECT_EQ(blocks.status(), DEVBIN_UNSUPPORTED);
  } else {
    EXPECT_EQ(blocks.value(), 1);
  }
  EXPECT_EQ(reverse.occupancy(64, limits.shared_per_block + 1).status(), DEVBIN_INVALID_ARGUMENT);
}

TEST_F(EveryBackend, IsCurrentOnlyWhileEntered) {
  const auto current = [&] { return devbin::Device::get(backend().c_str()).value().handle(); };
  const devbin_device* before = current();
  {
    const devbin::DeviceScope scope = device.enter().value();
    EXPECT_EQ(current(), backend() == "hsa" ? before : device.handle());
  }
  EXPECT_EQ(current(), before);
}

TEST_F(EveryBackend, GridsAndBlocksHaveThreeDimensions) {
  const auto out = device.alloc<uint32_t>(size_t{10} * 9 * 8).value();
  module.kernel<void(uint32_t*)>("coordinates").value()({{2, 3, 4}, {5, 3, 2}}, out.data()).value();
  const std::vector<uint32_t> result = out.download().value();
  for (uint32_t i = 0; i < result.size(); ++i) {
    ASSERT_EQ(result[i], i % 10 + 100 * (i / 10 % 9) + 10000 * (i / 90) + 4000000) << i;
  }
}

TEST_F(EveryBackend, BlocksShareMemoryAcrossBarriers) {
  const auto in = device.upload(counting<uint32_t>(size_t{256} * 20)).value();
  const auto out = device.alloc<uint32_t>(20).value();
  const auto sums = module.kernel<void(const uint32_t*, uint32_t*)>("block_sums").value();
  sums({.grid = 20, .block = 256}, in.data(), out.data()).value();
  const std::vector<uint32_t> result = out.download().value();
  for (uint32_t block = 0; block < 20; ++block) EXPECT_EQ(result[block], block * 65536 + 32640);
}

TEST_F(EveryBackend, DynamicSharedMemoryGoesPast48KiB) {
  constexpr uint32_t kCount = 15000;
  const std::vector<uint32_t> sent = counting<uint32_t>(kCount);
  const auto values = device.upload(sent).value();
  const auto reverse = module.kernel<void(uint32_t*, uint32_t)>("reverse").value();
  reverse({.block = 128, .shared_bytes = kCount * 4}, values.data(), kCount).value();
  EXPECT_EQ(values.download().value(), std::vector(sent.rbegin(), sent.rend()));
}

TEST_F(EveryBackend, StructsPassByValue) {
  const auto out = device.alloc<double>(1).value();
  const auto transform = module.kernel<void(uint8_t, affine, double*)>("transform").value();
  transform({}, 7, {1, 0.5, {1000, -20, 3}}, out.data()).value();
  EXPECT_EQ(out.download().value()[0], 946.5);
}

TEST_F(EveryBackend, OverAlignedStructsPassByValue) {
  wide_table table{};
  std::iota(std::begin(table.words), std::end(table.words), 100);
  const auto out = device.alloc<uint32_t>(32).value();
  const auto look_up =
      module.kernel<void(uint8_t, wide_table, uint16_t, uint32_t*)>("look_up").value();
  look_up({.block = 32}, 7, table, 2000, out.data()).value();
  EXPECT_EQ(out.download().value(), counting<uint32_t>(32, 2107));
}

TEST_F(EveryBackend, GlobalsKeepTheirValueUntilUnloaded) {
  const auto launches = [&] {
    const devbin::Global variable = module.global("launches").value();
    uint32_t value = 0;
    EXPECT_EQ(variable.size, sizeof value);
    EXPECT_EQ(devbin_download(device.handle(), &value, variable.address, sizeof value), DEVBIN_OK);
    return value;
  };
  for (int i = 0; i < 2; ++i) module.kernel<void()>("count_launch").value()({}).value();
  EXPECT_EQ(launches(), 42);
  module.unload();
  module = device.load(kernels_pack()).value();
  EXPECT_EQ(launches(), 40);
  EXPECT_EQ(module.global("stdout").status(), DEVBIN_NOT_FOUND);
}

TEST_F(EveryBackend, MistakesAreCaughtBeforeTheLaunch) {
  EXPECT_EQ(devbin_fill8(device.handle(), nullptr, 8, 0, nullptr), DEVBIN_INVALID_ARGUMENT);
  EXPECT_THAT(module.kernel<Saxpy>("saxyp").message(), HasSubstr("closest is 'saxpy'"));
  EXPECT_THAT(module.kernel<void(float)>("saxpy").message(), HasSubstr("takes 4 arguments"));
  EXPECT_THAT(module.kernel<void(double, const float*, float*, uint32_t)>("saxpy").message(),
              HasSubstr("argument 1 has 4 bytes, not 8"));
  const auto saxpy = module.kernel<Saxpy>("saxpy").value();
  EXPECT_EQ(saxpy({.block = {64, 32}}, 0, nullptr, nullptr, 0).status(), DEVBIN_INVALID_ARGUMENT);
  EXPECT_EQ(saxpy({.shared_bytes = 1 << 20}, 0, nullptr, nullptr, 0).status(),
            DEVBIN_INVALID_ARGUMENT);
}

TEST_F(EveryBackend, FillWritesItsRangeAloneAtAnyAlignmentAndLength) {
  constexpr uint64_t kPattern = 0x8877665544332211;
  for (const size_t width : {1, 2, 4, 8}) {
    for (const size_t offset : {0, 1, 3, 8, 13}) {
      for (const size_t size : {0, 1, 7, 16, 37, 5003}) {
        Bytes expected(offset + size + 17, 0xee);
        const auto buffer = device.upload(expected).value();
        uint8_t* to = buffer.data() + offset;
        const devbin_status status =
            width == 1   ? devbin_fill8(device.handle(), to, size, 0x11, nullptr)
            : width == 2 ? devbin_fill16(device.handle(), to, size, 0x2211, nullptr)
            : width == 4 ? devbin_fill32(device.handle(), to, size, 0x44332211, nullptr)
                         : devbin_fill64(device.handle(), to, size, kPattern, nullptr);
        ASSERT_EQ(status, DEVBIN_OK) << devbin_last_error();
        for (size_t i = 0; i < size; ++i) expected[offset + i] = 0x11 * (i % width + 1);
        ASSERT_EQ(buffer.download().value(), expected) << width << ' ' << offset << ' ' << size;
      }
    }
  }
}

TEST_F(EveryBackend, CopyMovesItsRangeAloneAtAnyAlignmentAndLength) {
  Bytes source((size_t{17} << 20) + 32);
  for (size_t i = 0; i < source.size(); ++i) source[i] = i % 251;
  const auto from = device.upload(source).value();
  const auto check = [&](size_t from_offset, size_t to_offset, size_t size) {
    Bytes expected(to_offset + size + 17, 0xff);
    const auto to = device.upload(expected).value();
    ASSERT_EQ(devbin_copy(device.handle(), to.data() + to_offset, from.data() + from_offset, size,
                          nullptr),
              DEVBIN_OK);
    std::memcpy(&expected[to_offset], &source[from_offset], size);
    ASSERT_TRUE(to.download().value() == expected)
        << from_offset << ' ' << to_offset << ' ' << size;
  };
  for (const size_t from_offset : {0, 1, 5, 16}) {
    for (const size_t to_offset : {0, 1, 4, 7}) {
      for (const size_t size : {0, 1, 15, 64, 5003}) check(from_offset, to_offset, size);
    }
  }
  check(3, 3, source.size() - 3);  // More words than the largest grid has threads.
}

TEST_F(EveryBackend, TimestampsRiseAtAnyAlignment) {
  const auto stamps = device.upload(Bytes(17)).value();
  ASSERT_EQ(devbin_write_timestamp(device.handle(), stamps.data(), nullptr), DEVBIN_OK);
  device.wait().value();
  std::this_thread::sleep_for(std::chrono::milliseconds(2));
  ASSERT_EQ(devbin_write_timestamp(device.handle(), stamps.data() + 9, nullptr), DEVBIN_OK);
  const Bytes bytes = stamps.download().value();
  uint64_t first = 0;
  uint64_t second = 0;
  std::memcpy(&first, &bytes[0], 8);
  std::memcpy(&second, &bytes[9], 8);
  EXPECT_GT(first, 0);
  EXPECT_GT(second, first);
}

}  // namespace
