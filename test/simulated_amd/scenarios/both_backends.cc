#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <numeric>

#include "test/simulated_amd/scenarios/scenario.h"

namespace scenario {
namespace {

TEST(Kernels, NumbersEveryThreadOfA3dGrid) {
  const Words out(device(), size_t{2} * 3 * 4 * 5 * 6 * 7);
  must(launch(kernel(device(), "number_threads"), {{2, 3, 4}, {5, 6, 7}}, out.address()));
  const std::vector<uint32_t> numbers = out.read();
  std::vector<uint32_t> expected(numbers.size());
  std::iota(expected.begin(), expected.end(), 1);
  EXPECT_EQ(numbers, expected) << "threads are misnumbered";
}

TEST(Kernels, TakeAllTheSharedMemoryAndNoMore) {
  constexpr uint32_t kDynamicBytes = 65536 - 256;
  devbin_kernel* exchange = kernel(device(), "exchange");
  const Words out(device(), 64);
  EXPECT_EQ(launch(exchange, {{1, 1, 1}, {64, 1, 1}, kDynamicBytes + 4}, out.address(), 64U),
            DEVBIN_INVALID_ARGUMENT);
  must(launch(exchange, {{1, 1, 1}, {64, 1, 1}, kDynamicBytes}, out.address(), kDynamicBytes / 4));
  const std::vector<uint32_t> words = out.read();
  for (uint32_t t = 0; t < 64; ++t) EXPECT_EQ(words[t], 1000 * (63 - t) + (t ^ 1));
}

TEST(Kernels, RejectAGridThatOverflowsThePacket) {
  EXPECT_EQ(launch(kernel(device(), "add_to_total"), {{1 << 24, 1, 1}, {256, 1, 1}}, 0U),
            DEVBIN_INVALID_ARGUMENT);
}

TEST(Kernels, GetAStackForRecursion) {
  const Words out(device());
  must(launch(kernel(device(), "fibonacci"), one_thread(), out.address(), 10U));
  EXPECT_EQ(out.read()[0], 55U);
}

TEST(Kernels, TakeMoreThanAPageOfArgumentsAfterSmallOnes) {
  expect_chain_works(device());
  std::array<uint32_t, 1000> table{};
  std::iota(table.begin(), table.end(), 100);
  const Words out(device(), table.size());
  must(launch(kernel(device(), "spread"), {{10, 1, 1}, {100, 1, 1}}, uint8_t{7}, table,
              out.address()));
  std::iota(table.begin(), table.end(), 107);
  EXPECT_THAT(out.read(), testing::ElementsAreArray(table));
}

TEST(Kernels, RunInOrderPastTheLengthOfTheQueue) { expect_chain_works(device(), "kernels", 2500); }

TEST(Kernels, HaveTheirOwnGlobalsOnEachDevice) {
  for (const int ordinal : {0, 1}) {
    devbin_device* on = device(ordinal);
    void* address = nullptr;
    size_t size = 0;
    must(devbin_module_global(load(on), "total", &address, &size));
    EXPECT_EQ(size, 4U);
    must(launch(kernel(on, "add_to_total"), {{2, 1, 1}, {3, 1, 1}}, 10U));
    uint32_t total = 0;
    must(devbin_download(on, &total, address, size));
    EXPECT_EQ(total, 65U);
    for (const char* name : {"missing", "chain", "chain.kd"}) {
      EXPECT_EQ(devbin_module_global(load(on), name, &address, &size), DEVBIN_NOT_FOUND) << name;
    }
  }
}

TEST(Kernels, SeeCopiesOfAnyAlignmentAndLength) {
  std::string sent(3'000'001, '\0');
  for (size_t i = 0; i < sent.size(); ++i) sent[i] = static_cast<char>(i % 251);
  const Words buffer(device(1), sent.size() / 4 + 2);
  for (const size_t size : {size_t{1}, size_t{4099}, sent.size()}) {
    for (const size_t offset : {0, 3}) {
      char* address = static_cast<char*>(buffer.address()) + offset;
      std::string received(size, '?');
      must(devbin_upload(device(1), address, sent.data(), size));
      must(devbin_download(device(1), received.data(), address, size));
      EXPECT_TRUE(sent.starts_with(received)) << size << " bytes at " << offset;
    }
  }
}

TEST(Kernels, AreLoadedAfreshAfterAnUnload) {
  devbin_module* first = load(device());
  const int before = loads();
  devbin_module_unload(first);
  expect_chain_works(device());
  EXPECT_EQ(loads(), before + 1);
}

/// Whether `action` succeeds in a forked child.
bool passes_in_child(void (*action)()) {
  const pid_t child = fork();
  if (child == 0) {
    action();
    _exit(testing::Test::HasFailure() ? 1 : 0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

TEST(Process, AChildForkedAfterChoosingAnImageCanUseTheGpu) {
  devbin_image* image = nullptr;
  must(devbin_pack_select(pack(), "kernels", "gfx1100", nullptr, &image));
  devbin_image_release(image);
  EXPECT_EQ(spy::total_calls(), 0);
  EXPECT_TRUE(passes_in_child([] { expect_chain_works(device()); }));
}

TEST(Process, AChildForkedAfterALaunchGetsAnError) {
  static devbin_device* const used = device();
  static devbin_kernel* const add = kernel(used, "add_to_total");
  static devbin_module* const module = load(used);
  must(launch(add, one_thread(), 1U));
  EXPECT_TRUE(passes_in_child([] {
    const int calls = spy::total_calls();
    void* pointer = nullptr;
    EXPECT_THAT(error_of(launch(add, one_thread(), 1U)), HasSubstr("forked"));
    EXPECT_THAT(error_of(devbin_wait(used, nullptr)), HasSubstr("forked"));
    EXPECT_THAT(error_of(devbin_alloc(used, 4, &pointer)), HasSubstr("forked"));
    devbin_module_unload(module);
    EXPECT_EQ(spy::total_calls(), calls);
  }));
  expect_chain_works(used);
}

TEST(Process, ExitsWithNoDriverCall) {
  static int calls = 0;
  // Registered first, so it runs after any destructor of the runtime's.
  std::atexit([] {
    if (spy::total_calls() != calls) _exit(9);
  });
  expect_chain_works(device());
  calls = spy::total_calls();
  EXPECT_GT(calls, 0);
}

}  // namespace
}  // namespace scenario
