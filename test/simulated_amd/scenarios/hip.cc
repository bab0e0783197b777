#include "test/simulated_amd/scenarios/scenario.h"

namespace scenario {
namespace {

int current_device() {
  int ordinal = -1;
  call_hip("hipGetDevice", &ordinal);
  return ordinal;
}

void* create_stream_on(int ordinal) {
  void* stream = nullptr;
  call_hip("hipSetDevice", ordinal);
  call_hip("hipStreamCreate", &stream);
  return stream;
}

TEST(Hip, LeavesTheCallersDeviceAndLastErrorAsTheyWere) {
  call_hip("hipSetDevice", 1);
  expect_chain_works(device(0));
  void* address = nullptr;
  EXPECT_EQ(devbin_module_global(load(device(0)), "missing", &address, nullptr), DEVBIN_NOT_FOUND);
  EXPECT_EQ(call_hip("hipGetLastError"), 0);
  devbin_module_unload(load(device(0)));
  EXPECT_EQ(current_device(), 1);
}

TEST(Hip, NamesTheCurrentDeviceAndTakesItsNumber) {
  call_hip("hipSetDevice", 1);
  devbin_device* on = nullptr;
  must(devbin_device_get("hip", &on));
  EXPECT_STREQ(devbin_device_get_info(on)->name, "hip:1");
  must(devbin_device_from_native("hip", nullptr, &on));
  EXPECT_EQ(on, device(0));
  EXPECT_EQ(devbin_device_from_native("hip", reinterpret_cast<void*>(2), &on), DEVBIN_NO_DEVICE);
}

TEST(Hip, LaunchesOnTheCallersStreamAndMemory) {
  void* stream = create_stream_on(1);
  uint32_t* state = nullptr;
  ASSERT_EQ(call_hip("hipHostMalloc", &state, size_t{4}, 0U), 0);
  *state = 2;
  call_hip("hipSetDevice", 0);
  must(launch(kernel(device(1), "chain"), one_thread(stream), state, 3U));
  ASSERT_EQ(call_hip("hipStreamSynchronize", stream), 0);
  EXPECT_EQ(*state, 65U);
  void* const per_thread_stream = reinterpret_cast<void*>(2);
  expect_chain_works(device(1), "kernels", 3, per_thread_stream);
}

TEST(Hip, DownloadsAfterLaunchesOnANonBlockingStream) {
  constexpr unsigned kNonBlocking = 1;
  void* stream = nullptr;
  call_hip("hipSetDevice", 0);
  ASSERT_EQ(call_hip("hipStreamCreateWithFlags", &stream, kNonBlocking), 0);
  const Words state(device());
  const uint32_t expected = launch_chain(kernel(device(), "chain"), state, 500, stream);
  must(devbin_wait_other_streams(device()));
  EXPECT_EQ(state.read()[0], expected);
}

TEST(Hip, RejectsAnotherDevicesStreamAndADestroyedOne) {
  devbin_kernel* add = kernel(device(0), "add_to_total");
  void* stream = create_stream_on(1);
  EXPECT_THAT(error_of(launch(add, one_thread(stream), 1U)), HasSubstr("belongs to hip:1"));
  call_hip("hipStreamDestroy", stream);
  EXPECT_THAT(error_of(launch(add, one_thread(stream), 1U)), HasSubstr("was destroyed"));
}

TEST(Hip, GivesOutHipsOwnHandles) {
  call_hip("hipSetDevice", 0);
  void* function = nullptr;
  call_hip("hipModuleGetFunction", &function, devbin_module_native(load(device())), "chain");
  EXPECT_EQ(devbin_kernel_native(kernel(device(), "chain")), function);
}

TEST(Hip, RunsKernelsThatHsaRejects) {
  EXPECT_NE(kernel(device(), "call_host", "unsupported"), nullptr);
}

TEST(Hip, GoesOnAfterTheCallerResetsTheDevice) {
  const auto read_total = [] {
    void* address = nullptr;
    uint32_t total = 0;
    must(devbin_module_global(load(device()), "total", &address, nullptr));
    must(devbin_download(device(), &total, address, sizeof total));
    return total;
  };
  expect_chain_works(device());
  EXPECT_EQ(read_total(), 5U);
  ASSERT_EQ(call_hip("hipDeviceReset"), 0);
  expect_chain_works(device());
  must(launch(kernel(device(), "add_to_total"), one_thread(), 2U));
  EXPECT_EQ(read_total(), 7U);
}

}  // namespace
}  // namespace scenario
