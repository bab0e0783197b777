// The runtime over a stand-in CUDA driver: what it loads, how often, and what it leaves behind.
#include <gmock/gmock.h>

#include <deque>
#include <devbin/devbin.hpp>
#include <fstream>
#include <thread>

#include "build_tools/pack/pack_writer.h"
#include "test/runtime/fake_cuda/fake_cuda.h"

namespace {
thread_local long allocations = 0;
}

void* operator new(size_t size) {
  ++allocations;
  return std::malloc(size);
}
void operator delete(void* pointer) noexcept { std::free(pointer); }
void operator delete(void* pointer, size_t) noexcept { std::free(pointer); }

namespace devbin {
namespace {

using fake_cuda::context_stack;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using Scale = void(int, float*);

class Loading : public testing::Test {
 protected:
  Loading() {
    driver.loaded.clear();
    driver.version = 13000;
    driver.live_modules = driver.live_allocations = driver.errors = 0;
    driver.loaded_functions = driver.context_waits = driver.early_downloads = 0;
    driver.busy_streams.clear();
  }
  ~Loading() override {
    EXPECT_EQ(driver.misuses.exchange(0), 0);
    context_stack().clear();
  }

  DeviceImage image(const std::string& module, const char* target, const std::string& bytes,
                    const char* minimum_driver = "") const {
    DeviceImage made{.module = module, .target = map.find_target(target).value()};
    made.rule = map.rule(made.target);
    made.rule.minimum_driver = parse_driver(minimum_driver);
    made.kernels = {{{.name = "scale", .params = {{0, 4}, {8, 8}}, .args_size = 16}}};
    made.read_bytes = [kept = std::make_shared<std::string>(bytes)] {
      return SharedBytes{*kept, kept};
    };
    return made;
  }

  Pack pack_of(std::vector<DeviceImage> images, const PackOptions& options = {}) const {
    write_pack(std::move(images), options, directory.path() / "k.dbpack");
    return Pack::open_file((directory.path() / "k.dbpack").c_str()).value();
  }

  // Device 0 is an sm_90, and device 1 an sm_86.
  static Device new_context(int ordinal) {
    static auto* const contexts = new std::deque<CUctx_st>;
    fake_cuda::create(contexts->emplace_back(), ordinal);
    return Device::from_native("cuda", &contexts->back()).value();
  }
  static CUctx_st& context_of(Device device) {
    return *static_cast<CUctx_st*>(device.info().native);
  }

  fake_cuda::State& driver = fake_cuda::state();
  TargetMap map;
  TemporaryDirectory directory;
};

TEST_F(Loading, EachOfMixedDevicesLoadsOnceUnderManyThreads) {
  const Pack pack = pack_of({image("m", "sm_90", "hopper"), image("m", "sm_80", "ampere")});
  const Device devices[] = {new_context(0), new_context(1)};
  {
    std::vector<std::jthread> threads;
    threads.reserve(16);
    for (int i = 0; i < 16; ++i) {
      threads.emplace_back([&, i] {
        const auto scale =
            devices[i % 2].load(pack.handle()).value().kernel<Scale>("scale").value();
        EXPECT_TRUE(scale({}, i, nullptr));
      });
    }
  }
  EXPECT_THAT(driver.loaded, testing::UnorderedElementsAre("hopper", "ampere"));
}

TEST_F(Loading, ADestroyedContextIsNeverReturnedFromTheCache) {
  const Pack pack = pack_of({image("m", "sm_90", "hopper")});
  const Device old = Device::get("cuda:0").value();
  const auto stale = old.load(pack.handle()).value().kernel<Scale>("scale").value();
  fake_cuda::destroy(context_of(old));
  EXPECT_THAT(old.load(pack.handle()).message(), HasSubstr("destroyed or reset"));

  const Device fresh = Device::get("cuda:0").value();
  ASSERT_EQ(fresh.info().native, old.info().native);
  EXPECT_THAT(stale({}, 1, nullptr).message(), HasSubstr("destroyed or reset"));
  EXPECT_TRUE(fresh.load(pack.handle()).value().kernel<Scale>("scale").value()({}, 1, nullptr));
  EXPECT_THAT(driver.loaded, ElementsAre("hopper", "hopper"));
}

TEST_F(Loading, ThePrimaryContextComesBackAfterAResetThatLeftItCurrent) {
  const Device old = Device::get("cuda:1").value();
  context_stack() = {&context_of(old)};
  fake_cuda::destroy(context_of(old));
  const Device fresh = Device::get("cuda").value();
  EXPECT_STREQ(fresh.info().name, "cuda:1");
  EXPECT_TRUE(fresh.alloc<int>(1));

  context_stack() = {&context_of(new_context(0))};
  fake_cuda::destroy(*context_stack().back());
  EXPECT_THAT(Device::get("cuda").message(), HasSubstr("the current context was destroyed"));
}

TEST_F(Loading, AChoiceForADeviceLoadsNothingAndAWrongNameIsNotANoMatch) {
  const Pack pack = pack_of({image("m", "sm_90a", "hopper", "cuda-12.0")});
  EXPECT_STREQ(new_context(0).select(pack.handle()).value().info().target, "sm_90a");
  EXPECT_EQ(new_context(1).select(pack.handle()).status(), DEVBIN_NO_MATCH);
  EXPECT_THAT(driver.loaded, ElementsAre());

  const auto rejection = [&](const char* model, const char* release = nullptr) {
    const auto result = select(pack.handle(), "m", model, release);
    EXPECT_EQ(result.status(), DEVBIN_INVALID_ARGUMENT);
    return std::string(result.message());
  };
  EXPECT_THAT(rejection("sm_90a"), HasSubstr("is a target, not a device; it runs on sm_90"));
  EXPECT_THAT(rejection("9.0"), HasSubstr("write one like sm_89"));
  EXPECT_THAT(rejection("sm_90", "rocm-6.3"), HasSubstr("name a cuda release"));
}

TEST_F(Loading, TheCallersContextIsUsedAndLeftAsFound) {
  const Pack pack = pack_of({image("m", "sm_90", "hopper")});
  const Device ours = new_context(0);
  const Device theirs = new_context(1);
  context_stack() = {&context_of(theirs)};
  EXPECT_EQ(Device::get("cuda").value().handle(), theirs.handle());
  EXPECT_STREQ(theirs.info().name, "cuda:1");

  int stream = 0;
  const auto scale = ours.load(pack.handle()).value().kernel<Scale>("scale").value();
  EXPECT_TRUE(scale({{2, 3, 4}, {5, 6, 7}, 64 << 10, &stream}, 42, nullptr));
  EXPECT_EQ(driver.last_launch.context, context_of(ours).id);
  EXPECT_THAT(driver.last_launch.grid, ElementsAre(2, 3, 4));
  EXPECT_THAT(driver.last_launch.block, ElementsAre(5, 6, 7));
  EXPECT_EQ(driver.last_launch.stream, &stream);
  EXPECT_EQ(driver.last_launch.first_argument, 42);
  EXPECT_THAT(context_stack(), ElementsAre(&context_of(theirs)));
}

TEST_F(Loading, ALaunchAllocatesNothingAndMakesThreeDriverCalls) {
  const Pack pack = pack_of({image("m", "sm_90", "hopper")});
  const Device device = new_context(0);
  const auto scale = device.load(pack.handle()).value().kernel<Scale>("scale").value();
  context_stack() = {&context_of(device)};
  driver.busy_streams = {&driver};  // Or the fake driver would allocate.
  const long allocated = allocations;
  const long calls = driver.calls;
  scale({.stream = &driver}, 1, nullptr).value();
  scale.launch({.stream = &driver}, 1, nullptr).value();
  scale.launch({.grid = 2, .stream = &driver, .cluster = 2, .dependent = true}, 1, nullptr).value();
  EXPECT_EQ(allocations, allocated);
  EXPECT_EQ(driver.calls, calls + 9);
}

TEST_F(Loading, AnImpossibleLaunchNeverReachesTheDriver) {
  const Pack pack = pack_of({image("m", "sm_90", "hopper")});
  const Module module = new_context(0).load(pack.handle()).value();
  const auto scale = module.kernel<Scale>("scale").value();
  const long calls = driver.calls;
  EXPECT_THAT(scale({.block = {32, 32}}, 1, nullptr).message(),
              HasSubstr("1024 threads is too large; the maximum is 512"));
  EXPECT_THAT(scale({.block = {1, 1, 65}}, 1, nullptr).message(),
              HasSubstr("block's z is 65; use 1 to 64"));
  EXPECT_THAT(scale({.grid = 0}, 1, nullptr).message(), HasSubstr("grid's x is 0"));
  EXPECT_THAT(scale({.shared_bytes = 100 << 10}, 1, nullptr).message(),
              HasSubstr("the maximum is 101376"));
  EXPECT_EQ(driver.calls, calls);
}

TEST_F(Loading, AnOldDriverGetsTheOlderToolkitsImageAndNoNewPtx) {
  driver.version = 12080;
  const Pack pack = pack_of({image("two", "sm_90", "from 13.0", "cuda-13.0"),
                             image("two", "sm_90", "from 12.8", "cuda-12.0"),
                             image("ptx", "compute_80", "new ptx", "cuda-13.0")});
  const Device device = new_context(0);
  EXPECT_TRUE(device.load(pack.handle(), "two"));
  const auto rejected = device.load(pack.handle(), "ptx");
  EXPECT_EQ(rejected.status(), DEVBIN_NO_MATCH);
  EXPECT_THAT(rejected.message(), HasSubstr("needs driver cuda-13.0 or newer, found cuda-12.8"));
  EXPECT_THAT(driver.loaded, ElementsAre("from 12.8"));
}

TEST_F(Loading, AfterARejectionTheNextIsTriedAndEveryAttemptIsReported) {
  const Pack pack = pack_of({image("a", "sm_90a", "reject 1"), image("a", "sm_90", "good"),
                             image("b", "sm_90", "reject 2"), image("b", "compute_75", "reject 3"),
                             image("b", "sm_80", "unfit")});
  const Device device = new_context(0);
  std::string log;
  devbin_set_log([](void* text, const char* line) { *static_cast<std::string*>(text) += line; },
                 &log);
  EXPECT_STREQ(device.load(pack.handle(), "a").value().info().target, "sm_90");
  devbin_set_log(nullptr, nullptr);
  EXPECT_THAT(
      log, AllOf(HasSubstr("module 'a' uses sm_90 for sm_90"), HasSubstr("jit log of reject 1")));

  const auto rejected = device.load(pack.handle(), "b");
  EXPECT_EQ(rejected.status(), DEVBIN_DRIVER_ERROR);
  EXPECT_THAT(rejected.message(),
              AllOf(HasSubstr("CUDA_ERROR_INVALID_IMAGE"), HasSubstr("jit log of reject 2"),
                    HasSubstr("jit log of reject 3"), HasSubstr("runs on sm_80")));
}

TEST_F(Loading, ModulesLoadWhenUsedOrPreloadedAndUnloadWhenTold) {
  std::vector<DeviceImage> images = {image("elsewhere", "sm_80", "unfit")};
  for (int i = 0; i < 1000; ++i)
    images.push_back(image(concat("m", i), "sm_90", concat("code ", i)));
  Pack pack = pack_of(images, {.compression = Compression::kNone});
  const Device device = new_context(0);
  Module one = device.load(pack.handle(), "m7").value();
  EXPECT_THAT(driver.loaded, ElementsAre("code 7"));
  one.unload();
  EXPECT_EQ(driver.live_modules, 0);

  device.preload(pack.handle()).value();
  EXPECT_TRUE(device.load(pack.handle(), "m999"));
  EXPECT_EQ(driver.loaded.size(), 1001);
  pack = Pack();
  EXPECT_EQ(driver.live_modules, 0);
}

TEST_F(Loading, AnOldDriverGetsTheOriginalBytesOfACompressedImage) {
  driver.version = 12000;
  std::string code;
  for (int i = 0; i < 5000; ++i) code += concat(i * i, ' ');
  const Pack pack = pack_of({image("m", "sm_80", code + "80"), image("m", "sm_86", code + "86"),
                             image("m", "sm_90", code + "90")},
                            {.compression = Compression::kBest});
  ASSERT_LT(fs::file_size(directory.path() / "k.dbpack"), code.size());
  EXPECT_TRUE(new_context(1).load(pack.handle()));
  EXPECT_THAT(driver.loaded, ElementsAre(code + "86"));
}

TEST_F(Loading, AMissingSideFileIsANoMatchThatNamesItUnlessAnotherMatches) {
  const Pack pack = pack_of(
      {image("a", "sm_90", "cubin"), image("a", "compute_75", "ptx"), image("b", "sm_90", "other")},
      {.side_files = true});
  ASSERT_TRUE(fs::remove(directory.path() / "k.sm_9x.dbside"));
  EXPECT_STREQ(select(pack.handle(), "a", "sm_90").value().info().target, "compute_75");
  const auto missing = new_context(0).load(pack.handle(), "b");
  EXPECT_EQ(missing.status(), DEVBIN_NO_MATCH);
  EXPECT_THAT(missing.message(), HasSubstr("k.sm_9x.dbside"));
}

TEST_F(Loading, ImagesAreChosenForEachModuleAndVariant) {
  std::vector<DeviceImage> images = {image("a", "gfx90a:xnack-", "1"), image("a", "gfx90a", "2"),
                                     image("b", "gfx90a", "3"), image("gemm", "gfx942", "4"),
                                     image("gemm", "gfx942", "5")};
  images[3].variant = "small";
  images[4].variant = "large";
  const Pack pack = pack_of(images);
  const auto chosen = [&](const char* module, const char* device) {
    const auto found = select(pack.handle(), module, device);
    return std::string(found ? reinterpret_cast<const char*>(found.value().bytes().value().data())
                             : found.message());
  };
  EXPECT_EQ(chosen("a", "gfx90a:xnack-"), "1");
  EXPECT_EQ(chosen("b", "gfx90a:xnack-"), "3");
  EXPECT_EQ(chosen("gemm@large", "gfx942"), "5");
  EXPECT_THAT(chosen("gemm", "gfx942"), HasSubstr("name one of gemm@large, gemm@small"));
  EXPECT_THAT(chosen("gmem@small", "gfx942"), HasSubstr("closest is 'gemm@small'"));
  EXPECT_THAT(chosen(nullptr, "gfx942"), HasSubstr("several modules"));
  EXPECT_THAT(chosen("a", "gfx9-generic"), HasSubstr("not a device"));
}

TEST_F(Loading, NoDriverCallFailsInANormalRun) {
  const Device other = new_context(1);
  const Device primary = Device::get("cuda:0").value();
  using Stack = std::vector<CUctx_st*>;
  for (const Stack& stack : {Stack{}, Stack{&context_of(other)}, Stack{&context_of(primary)}}) {
    context_stack() = stack;
    const Pack pack = pack_of({image("m", "sm_90", "hopper"), image("m", "sm_80", "ampere")});
    EXPECT_EQ(Device::count("cuda").value(), 2);
    for (const char* name : {static_cast<const char*>(nullptr), "cuda", "cuda:0", "cuda:1"}) {
      const Device device = Device::get(name).value();
      device.preload(pack.handle()).value();
      const Module module = device.load(pack.handle()).value();
      module.global("counter").value();
      const auto buffer = device.upload(std::vector<float>{1}).value();
      module.kernel<Scale>("scale").value()({.stream = &driver}, 1, buffer.data()).value();
      buffer.download().value();
      device.wait().value();
    }
  }
  EXPECT_EQ(driver.errors, 0);
  EXPECT_EQ(driver.live_modules, 0);
}

TEST_F(Loading, AnErrorThatIsNotTheImagesFaultNeitherFallsBackNorIsCached) {
  const Pack pack = pack_of({image("m", "sm_90a", "tuned"), image("m", "compute_75", "portable")});
  const Device device = new_context(0);
  // Out of memory, an operating system call, a kernel's fault, stream capture, and unknown.
  for (const int error : {2, 304, 700, 900, 999}) {
    driver.next_load_error = error;
    const auto failed = device.load(pack.handle());
    EXPECT_EQ(failed.status(), DEVBIN_DRIVER_ERROR);
    EXPECT_THAT(failed.message(), AllOf(HasSubstr("sm_90a"), HasSubstr(concat('(', error, ')'))));
  }
  // The same for each other driver call of a load.
  for (long failing = 0;; ++failing) {
    driver.failing_call = driver.calls + failing;
    if (device.load(pack.handle())) break;
  }
  driver.failing_call = -1;
  EXPECT_THAT(driver.loaded, testing::Each("tuned"));
  EXPECT_STREQ(device.load(pack.handle()).value().info().target, "sm_90a");
}

TEST_F(Loading, PreloadAlsoLoadsEveryKernel) {
  DeviceImage two = image("m", "sm_90", "hopper");
  two.kernels.push_back({{.name = "other"}});
  const Pack pack = pack_of({two});
  const Device device = new_context(0);
  EXPECT_TRUE(device.load(pack.handle()));
  EXPECT_EQ(driver.loaded_functions, 0);
  device.preload(pack.handle()).value();
  EXPECT_EQ(driver.loaded_functions, 2);
  EXPECT_TRUE(device.load(pack.handle()).value().kernel<Scale>("scale"));
  EXPECT_EQ(driver.loaded_functions, 2);
}

// Every entry that is read is checked, so damaging each in turn shows which ones are read.
TEST_F(Loading, ChoosingAVariantReadsFewOfTheOthers) {
  constexpr size_t kVariants = 256;
  std::vector<DeviceImage> images(kVariants, image("m", "sm_90", "code"));
  for (size_t i = 0; i < kVariants; ++i) images[i].variant = concat('v', i);
  pack_of(images);
  std::ifstream file(directory.path() / "k.dbpack", std::ios::binary);
  std::string bytes(std::istreambuf_iterator<char>(file), {});
  PackHeader header;
  std::memcpy(&header, bytes.data(), sizeof header);
  size_t read = 0;
  for (size_t i = 0; i < kVariants; ++i) {
    char& byte = bytes[header.entries_offset + i * sizeof(PackEntry) + offsetof(PackEntry, rank)];
    byte ^= 1;
    const Pack pack = Pack::open_memory(bytes.data(), bytes.size()).value();
    read += select(pack.handle(), "m@v77", "sm_90") ? 0 : 1;
    byte ^= 1;
  }
  EXPECT_THAT(read, AllOf(testing::Ge(1), testing::Le(10)));
}

TEST_F(Loading, HandlesOfAnUnloadedModuleGiveErrorsUntilItIsLoadedAgain) {
  const Pack pack = pack_of({image("m", "sm_90", "hopper")});
  const Device device = new_context(0);
  const Module module = device.load(pack.handle()).value();
  const auto scale = module.kernel<Scale>("scale").value();
  for (int i = 0; i < 2; ++i) Module(module).unload();
  EXPECT_EQ(driver.live_modules, 0);
  EXPECT_EQ(module.native(), nullptr);
  EXPECT_EQ(scale.native(), nullptr);
  EXPECT_THAT(module.kernel<Scale>("scale").message(), HasSubstr("was unloaded"));
  EXPECT_THAT(module.global("counter").message(), HasSubstr("was unloaded"));
  EXPECT_THAT(scale({}, 1, nullptr).message(), HasSubstr("was unloaded"));
  EXPECT_TRUE(device.load(pack.handle()).value().kernel<Scale>("scale").value()({}, 1, nullptr));
}

TEST_F(Loading, ALoadThatRacesWithAnUnloadReturnsAValidHandle) {
  const Pack pack = pack_of({image("m", "sm_90", "hopper")});
  const Device device = new_context(0);
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int i = 0; i < 2000; ++i) {
        Module module = device.load(pack.handle()).value();
        std::this_thread::yield();
        ASSERT_STREQ(module.info().target, "sm_90");
        if (const auto scale = module.kernel<Scale>("scale"); !scale) {
          ASSERT_THAT(scale.message(), HasSubstr("was unloaded"));
        }
        module.unload();
      }
    });
  }
  threads.clear();
  EXPECT_EQ(driver.live_modules, 0);
}

TEST_F(Loading, ADownloadFollowsLaunchesOnOtherStreamsAndWaitsOnlyIfNeeded) {
  const Pack pack = pack_of({image("m", "sm_90", "hopper")});
  const Device device = new_context(0);
  const auto scale = device.load(pack.handle()).value().kernel<Scale>("scale").value();
  const auto buffer = device.alloc<float>(1).value();
  int streams[40];
  const auto waits_of_download = [&](size_t launched, size_t waited) {
    for (int& stream : std::span(streams, launched)) scale({.stream = &stream}, 1, nullptr).value();
    for (int& stream : std::span(streams, waited)) device.wait(&stream).value();
    buffer.download().value();
    return driver.context_waits.exchange(0);
  };
  EXPECT_EQ(waits_of_download(1, 0), 1);
  EXPECT_EQ(waits_of_download(0, 0), 0);
  EXPECT_EQ(waits_of_download(3, 3), 0);
  EXPECT_EQ(waits_of_download(3, 2), 1);
  EXPECT_EQ(waits_of_download(40, 39), 1);
  EXPECT_EQ(waits_of_download(1, 1), 0);

  scale({.stream = streams}, 1, nullptr).value();
  driver.failing_call = driver.calls + 1;
  EXPECT_FALSE(device.wait(streams));
  EXPECT_EQ(waits_of_download(0, 0), 1);
  EXPECT_EQ(driver.early_downloads, 0);
}

TEST_F(Loading, SelectTakesHsaIsaNames) {
  const Pack pack = pack_of({image("m", "gfx942:xnack-", "1"), image("m", "gfx942:xnack+", "2")});
  const auto chosen = select(pack.handle(), "m", "amdgcn-amd-amdhsa--gfx942:sramecc+:xnack-");
  EXPECT_STREQ(chosen.value().info().target, "gfx942:xnack-");
}

TEST_F(Loading, FailingEachDriverCallInTurnGivesAnErrorOrTheResultAndNoLeak) {
  const Pack pack = pack_of({image("m", "sm_90", "hopper")});
  long errors = 0;
  for (long failing = 0;; ++failing) {
    Device device;
    Module module;
    Buffer<float> buffer;
    driver.failing_call = driver.calls + failing;
    try {
      device = new_context(0);
      module = device.load(pack.handle()).value();
      module.global("counter").value();
      buffer = device.alloc<float>(1).value();
      const float sent = 3;
      detail::result(devbin_upload(device.handle(), buffer.data(), &sent, 4)).value();
      module.kernel<Scale>("scale").value()({}, 1, buffer.data()).value();
      device.wait().value();
      EXPECT_THAT(buffer.download().value(), ElementsAre(3));
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), HasSubstr("CUDA_ERROR_UNKNOWN")) << failing;
      ++errors;
    }
    const bool reached = driver.calls > driver.failing_call.exchange(-1);
    buffer = {};
    module.unload();
    EXPECT_EQ(driver.live_modules + driver.live_allocations, 0) << failing;
    EXPECT_THAT(context_stack(), testing::IsEmpty()) << failing;
    if (!reached) break;
  }
  EXPECT_GT(errors, 30);
}

}  // namespace
}  // namespace devbin
