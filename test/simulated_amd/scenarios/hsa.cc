#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>

#include <array>
#include <chrono>
#include <future>

#include "test/simulated_amd/scenarios/scenario.h"

namespace scenario {
namespace {

/// As a program that uses HSA itself would find them.
std::vector<hsa_agent_t> callers_gpus() {
  ROCR(hsa_init)();
  std::vector<hsa_agent_t> agents;
  const auto append = [](hsa_agent_t agent, void* list) {
    static_cast<std::vector<hsa_agent_t>*>(list)->push_back(agent);
    return HSA_STATUS_SUCCESS;
  };
  ROCR(hsa_iterate_agents)(append, &agents);
  return {agents.begin() + 1, agents.end()};
}

hsa_queue_t* create_queue(int ordinal = 0, uint32_t packets = 64) {
  hsa_queue_t* queue = nullptr;
  ROCR(hsa_queue_create)(callers_gpus()[ordinal], packets, HSA_QUEUE_TYPE_SINGLE, nullptr, nullptr,
                         0, 0, &queue);
  return queue;
}

/// A barrier packet of the caller's, which holds up the queue until it is opened.
class Gate {
 public:
  explicit Gate(hsa_queue_t* queue) {
    ROCR(hsa_signal_create)(1, 0, nullptr, &signal_);
    const uint64_t index = ROCR(hsa_queue_add_write_index_relaxed)(queue, 1);
    static_cast<hsa_barrier_and_packet_t*>(queue->base_address)[index % queue->size] = {
        .header = HSA_PACKET_TYPE_BARRIER_AND, .dep_signal = {signal_}};
    ROCR(hsa_signal_store_screlease)(queue->doorbell_signal, static_cast<int64_t>(index));
  }
  void open() const { ROCR(hsa_signal_store_screlease)(signal_, 0); }

 private:
  hsa_signal_t signal_{};
};

TEST(Hsa, TakesTheCallersAgentsAndOutlivesTheirShutDown) {
  const hsa_agent_t agent = callers_gpus()[1];
  devbin_device* on = nullptr;
  must(devbin_device_from_native("hsa", reinterpret_cast<void*>(agent.handle), &on));
  EXPECT_EQ(on, device(1));
  EXPECT_STREQ(devbin_device_get_info(on)->name, "hsa:1");
  ROCR(hsa_shut_down)();
  expect_chain_works(on);
  EXPECT_THAT(error_of(devbin_device_from_native("hsa", &on, &on)), HasSubstr("GPU agent"));
}

TEST(Hsa, AllocatesInEachGpusOwnMemory) {
  for (const int ordinal : {0, 1}) {
    const Words words(device(ordinal));
    hsa_amd_pointer_info_t info{.size = sizeof info};
    ROCR(hsa_amd_pointer_info)(words.address(), &info, nullptr, nullptr, nullptr);
    EXPECT_EQ(info.agentOwner.handle, callers_gpus()[ordinal].handle);
  }
}

TEST(Hsa, GivesOutRocrsOwnHandles) {
  const hsa_executable_t executable{
      reinterpret_cast<uint64_t>(devbin_module_native(load(device())))};
  hsa_executable_symbol_t symbol{};
  ASSERT_EQ(ROCR(hsa_executable_get_symbol_by_name)(executable, "chain.kd", callers_gpus().data(),
                                                    &symbol),
            HSA_STATUS_SUCCESS);
  void* object = nullptr;
  ROCR(hsa_executable_symbol_get_info)(symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT, &object);
  EXPECT_EQ(devbin_kernel_native(kernel(device(), "chain")), object);
}

TEST(Hsa, KeepsTheArgumentsOfLaunchesThatHaveNotRun) {
  hsa_queue_t* queue = create_queue(0, 256);
  const Words state(device());
  const Gate gate(queue);
  const uint32_t expected = launch_chain(kernel(device(), "chain"), state, 200, queue);
  expect_chain_works(device(), "kernels", 300);
  expect_chain_works(device(), "kernels", 300, create_queue());
  EXPECT_EQ(state.read()[0], 0U);
  // The simulated GPU keeps order and has no caches, so it would not miss these bits.
  EXPECT_EQ(static_cast<hsa_kernel_dispatch_packet_t*>(queue->base_address)[1].header,
            HSA_PACKET_TYPE_KERNEL_DISPATCH | 1 << HSA_PACKET_HEADER_BARRIER |
                HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE |
                HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE);
  gate.open();
  must(devbin_wait(device(), queue));
  EXPECT_EQ(state.read()[0], expected);
}

TEST(Hsa, WaitsForEveryQueueWithLaunches) {
  hsa_queue_t* queue = create_queue();
  const Words state(device());
  const Gate gate(queue);
  const uint32_t expected = launch_chain(kernel(device(), "chain"), state, 3, queue);
  auto wait = std::async(std::launch::async, [] { return devbin_wait_other_streams(device()); });
  EXPECT_EQ(wait.wait_for(std::chrono::milliseconds(200)), std::future_status::timeout);
  gate.open();
  EXPECT_EQ(wait.get(), DEVBIN_OK);
  EXPECT_EQ(state.read()[0], expected);
}

TEST(Hsa, WaitsForRoomInAFullQueue) {
  hsa_queue_t* queue = create_queue();
  const Words state(device());
  const Gate gate(queue);
  auto launches = std::async(std::launch::async, [&] {
    return launch_chain(kernel(device(), "chain"), state, 200, queue);
  });
  EXPECT_EQ(launches.wait_for(std::chrono::milliseconds(200)), std::future_status::timeout);
  gate.open();
  const uint32_t expected = launches.get();
  must(devbin_wait(device(), queue));
  EXPECT_EQ(state.read()[0], expected);
}

TEST(Hsa, KeepsNothingForQueuesThatComeAndGo) {
  for (int i = 0; i < 20; ++i) {
    hsa_queue_t* queue = create_queue();
    expect_chain_works(device(), "kernels", 3, queue);
    ROCR(hsa_queue_destroy)(queue);
  }
  EXPECT_EQ(spy::successes("hsa_signal_create"), 1);
  EXPECT_EQ(spy::successes("hsa_queue_create"), 0);
  EXPECT_LE(spy::successes("hsa_memory_allocate") - spy::successes("hsa_memory_free"), 3);
}

TEST(Hsa, RejectsAnotherAgentsQueue) {
  EXPECT_THAT(error_of(launch(kernel(device(0), "add_to_total"), one_thread(create_queue(1)), 1U)),
              HasSubstr("different agents"));
}

TEST(Hsa, ReportsAStoppedQueueToEveryLaterCall) {
  devbin_kernel* add = kernel(device(), "add_to_total");
  must(launch(kernel(device(), "fault", "unsupported"), one_thread()));
  // More than the queue holds: a launch must not wait for room that will never come.
  devbin_status status = DEVBIN_OK;
  for (int i = 0; i < 2000 && status == DEVBIN_OK; ++i) status = launch(add, one_thread(), 1U);
  EXPECT_EQ(status, DEVBIN_DRIVER_ERROR);
  EXPECT_THAT(error_of(devbin_wait(device(), nullptr)), HasSubstr("INVALID_CODE_OBJECT"));
  devbin_module_unload(load(device()));
  expect_chain_works(device(1));
}

TEST(Hsa, WakesAWaitWhenTheQueueStops) {
  must(launch(kernel(device(), "fault", "unsupported"), one_thread()));
  EXPECT_THAT(error_of(devbin_wait(device(), nullptr)), HasSubstr("stopped its queue"));
}

TEST(Hsa, AFaultStopsOnlyTheCreatedStreamThatItIsOn) {
  void* stream = nullptr;
  must(devbin_stream_create(device(), &stream));
  must(launch(kernel(device(), "fault", "unsupported"), one_thread(stream)));
  EXPECT_THAT(error_of(devbin_wait(device(), stream)),
              testing::ContainsRegex("^hsa:0: .*stopped its queue.*launched was 'fault'"));
  must(devbin_stream_destroy(device(), stream));
  EXPECT_THAT(error_of(devbin_stream_destroy(device(), stream)), HasSubstr("was destroyed"));
  must(devbin_stream_create(device(), &stream));
  expect_chain_works(device(), "kernels", 3, stream);
}

TEST(Hsa, RejectsKernelsThatNeedHipsServices) {
  devbin_kernel* found = nullptr;
  devbin_module* module = load(device(), "unsupported");
  EXPECT_THAT(error_of(devbin_module_kernel(module, "call_host", &found)),
              testing::ContainsRegex("'call_host' uses printf.*launch it on a hip device"));
  EXPECT_THAT(error_of(devbin_module_kernel(module, "use_heap", &found)), HasSubstr("uses malloc"));
}

TEST(Hsa, RejectsImagesWithConstructorsOrDestructors) {
  for (const std::string name : {"constructor", "destructor"}) {
    devbin_module* module = nullptr;
    EXPECT_THAT(error_of(devbin_module_load(device(), pack(), name.c_str(), &module)),
                testing::ContainsRegex("device " + name + "s.*load it on a hip device"));
  }
}

TEST(Hsa, PointsAManagedVariableToItsStorage) {
  devbin_module* module = load(device(), "managed");
  void* storage = nullptr;
  size_t size = 0;
  must(devbin_module_global(module, "counts", &storage, &size));
  std::array<int, 3> counts{};
  ASSERT_EQ(size, sizeof counts);
  must(devbin_download(device(), counts.data(), storage, size));
  EXPECT_THAT(counts, testing::ElementsAre(7, 8, 9));

  // Machine code reaches the storage through this pointer.
  hsa_executable_symbol_t symbol{};
  ROCR(hsa_executable_get_symbol_by_name)(
      {reinterpret_cast<uint64_t>(devbin_module_native(module))}, "counts", callers_gpus().data(),
      &symbol);
  void* address = nullptr;
  ROCR(hsa_executable_symbol_get_info)(symbol, HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS,
                                       &address);
  void* pointer = nullptr;
  must(devbin_download(device(), static_cast<void*>(&pointer), address, sizeof pointer));
  EXPECT_EQ(pointer, storage);
}

/// A test of the simulator. ROCr's copies and its cache flush after a load share a queue but no
/// lock, so they can ring its doorbell in this order.
TEST(Hsa, RunsAPacketWhoseDoorbellValueIsOverwrittenByAnEarlierOne) {
  hsa_queue_t* queue = create_queue();
  hsa_signal_t done{};
  ROCR(hsa_signal_create)(2, 0, nullptr, &done);
  const uint64_t first = ROCR(hsa_queue_add_write_index_relaxed)(queue, 2);
  for (const uint64_t index : {first, first + 1}) {
    static_cast<hsa_barrier_and_packet_t*>(queue->base_address)[index] = {
        .header = HSA_PACKET_TYPE_BARRIER_AND, .completion_signal = done};
  }
  const auto ring = ROCR(hsa_signal_store_screlease);
  ring(queue->doorbell_signal, static_cast<int64_t>(first + 1));
  ring(queue->doorbell_signal, static_cast<int64_t>(first));
  constexpr uint64_t kOneMinute = 60'000'000'000;
  EXPECT_EQ(ROCR(hsa_signal_wait_scacquire)(done, HSA_SIGNAL_CONDITION_EQ, 0, kOneMinute,
                                            HSA_WAIT_STATE_BLOCKED),
            0);
}

TEST(Hsa, RunsAKernelThatOnlyMightNeedThem) {
  const Words out(device());
  must(launch(kernel(device(), "call_indirectly"), one_thread(), out.address(), 9U));
  EXPECT_EQ(out.read()[0], 34U);
}

}  // namespace
}  // namespace scenario
