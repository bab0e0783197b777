// Also built with the sanitizers.
#include <hsa/hsa.h>

#include <latch>
#include <thread>

#include "test/simulated_amd/scenarios/scenario.h"

namespace scenario {
namespace {

/// HIP runs LLVM at a device's first stream, under locks that ThreadSanitizer cannot see.
void let_hip_compile_its_kernels() {
  for (const int ordinal : {1, 0}) {
    void* memory = nullptr;
    call_hip("hipSetDevice", ordinal);
    call_hip("hipMalloc", &memory, sizeof ordinal);
    call_hip("hipMemcpyHtoD", memory, &ordinal, sizeof ordinal);
    call_hip("hipFree", memory);
  }
}

TEST(Stress, SixteenThreadsLoadOnceOnEachOfTwoDevices) {
  if (backend() == "hip") let_hip_compile_its_kernels();
  constexpr int kThreads = 16;
  std::latch start(kThreads);
  std::vector<std::jthread> threads(kThreads);
  for (int i = 0; i < kThreads; ++i) {
    threads[i] = std::jthread([&start, i] {
      start.arrive_and_wait();
      for (const int ordinal : {i % 2, 1 - i % 2})
        expect_chain_works(device(ordinal), "kernels", 50);
    });
  }
  threads.clear();
  EXPECT_EQ(loads(), 2);
}

/// Fails each driver call of `step` in turn, and then lets it succeed.
void survive_every_failure(const std::function<devbin_status()>& step) {
  for (;;) {
    devbin_status status = DEVBIN_OK;
    const auto failed = spy::fail_next_call([&] { status = step(); });
    if (!failed) return must(status);
    if (status == DEVBIN_OK) {
      // Only the step's last call may fail unreported: that which gives the caller's device back.
      ASSERT_EQ(*failed, "hipSetDevice");
      call_hip("hipSetDevice", 0);
      return;
    }
    // hipGetStreamDeviceId gives a number, not a status.
    EXPECT_THAT(devbin_last_error(),
                HasSubstr(*failed == "hipGetStreamDeviceId" ? "stream" : *failed + " failed"));
  }
}

void* create_stream(devbin_device* on) {
  void* stream = nullptr;
  if (backend() == "hip") {
    call_hip("hipSetDevice", 1);
    call_hip("hipStreamCreate", &stream);
    call_hip("hipSetDevice", 0);
  } else {
    const hsa_agent_t agent{reinterpret_cast<uint64_t>(devbin_device_get_info(on)->native)};
    ROCR(hsa_queue_create)(agent, 64, HSA_QUEUE_TYPE_MULTI, nullptr, nullptr, 0, 0,
                           reinterpret_cast<hsa_queue_t**>(&stream));
  }
  return stream;
}

int held(const char* acquire, const char* release) {
  return spy::successes(acquire) - spy::successes(release);
}

void use_streams_and_events(devbin_device* on, devbin_kernel* kernel, void* memory) {
  void* stream = nullptr;
  devbin_event* event = nullptr;
  const uint32_t value = 0;
  double seconds = 0;
  uint32_t blocks = 0;
  survive_every_failure([&] { return devbin_stream_create(on, &stream); });
  survive_every_failure([&] { return devbin_event_create(on, &event); });
  survive_every_failure([&] { return devbin_stream_copy(on, stream, memory, &value, 4); });
  survive_every_failure([&] { return devbin_event_record(event, stream); });
  survive_every_failure([&] { return devbin_stream_wait_event(on, nullptr, event); });
  // It makes several calls, so restoring the caller's device would end the series of failures
  // early.
  if (backend() == "hip") call_hip("hipSetDevice", 1);
  survive_every_failure([&] { return devbin_event_elapsed(event, event, &seconds); });
  if (backend() == "hip") call_hip("hipSetDevice", 0);
  devbin_event_destroy(event);
  must(devbin_stream_destroy(on, stream));
  if (backend() == "hip")
    survive_every_failure([&] { return devbin_kernel_occupancy(kernel, 64, 0, &blocks); });
}

TEST(Stress, EachDriverCallThatFailsGivesAnErrorAndLeaksNothing) {
  // ROCr 7.2 does not start again on the simulated driver once it has been shut down.
  if (backend() == "hsa") ROCR(hsa_init)();
  devbin_device* on = nullptr;
  devbin_module* module = nullptr;
  devbin_kernel* chain = nullptr;
  void* global = nullptr;
  void* state = nullptr;
  uint32_t value = 2;
  survive_every_failure([&] { return devbin_device_get((backend() + ":1").c_str(), &on); });
  void* stream = create_stream(on);
  survive_every_failure([&] { return devbin_module_load(on, pack(), "kernels", &module); });
  survive_every_failure([&] { return devbin_module_kernel(module, "chain", &chain); });
  survive_every_failure([&] { return devbin_module_global(module, "total", &global, nullptr); });
  survive_every_failure([&] { return devbin_alloc(on, 4, &state); });
  survive_every_failure([&] { return devbin_upload(on, state, &value, 4); });
  survive_every_failure([&] { return launch(chain, one_thread(stream), state, 3U); });
  survive_every_failure([&] { return devbin_wait(on, stream); });
  survive_every_failure([&] { return launch(chain, one_thread(), state, 4U); });
  survive_every_failure([&] { return devbin_download(on, &value, state, 4); });
  must(launch(chain, one_thread(stream), state, 5U));
  survive_every_failure([&] { return devbin_wait_other_streams(on); });
  must(devbin_wait(on, stream));
  use_streams_and_events(on, chain, state);
  survive_every_failure([&] { return devbin_free(on, state); });
  devbin_module_unload(module);

  EXPECT_EQ(value, (2U * 31 + 3) * 31 + 4) << "only the launches that succeeded may have run";
  EXPECT_THAT(spy::never_failed(backend()),
              testing::IsSubsetOf({"hipGetDeviceProperties", "hipModuleLaunchCooperativeKernel",
                                   "hsa_memory_free"}));
  EXPECT_EQ(held("hipMalloc", "hipFree"), 0);
  EXPECT_EQ(held("hipStreamCreateWithFlags", "hipStreamDestroy"), 0);
  EXPECT_EQ(held("hipEventCreate", "hipEventDestroy"), 0);
  EXPECT_EQ(held("hsa_amd_memory_pool_allocate", "hsa_amd_memory_pool_free"), 0);
  EXPECT_EQ(held("hipModuleLoadData", "hipModuleUnload"), 0);
  EXPECT_EQ(held("hsa_executable_create_alt", "hsa_executable_destroy"), 0);
  EXPECT_EQ(held("hsa_code_object_reader_create_from_memory", "hsa_code_object_reader_destroy"), 0);
  if (backend() == "hsa") {
    // A device keeps its queue, and a signal and an argument block for each of the two streams.
    EXPECT_EQ(held("hsa_init", "hsa_shut_down"), 1);
    EXPECT_EQ(held("hsa_queue_create", "hsa_queue_destroy"), 1);
    EXPECT_EQ(spy::successes("hsa_signal_create"), 2);
    EXPECT_EQ(held("hsa_memory_allocate", "hsa_memory_free"), 2);
  }
}

}  // namespace
}  // namespace scenario
