// The host backend beside other threads and fork(). TEST_PACK has one module, of kernels.c.
#include <gmock/gmock.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <devbin/devbin.hpp>
#include <filesystem>
#include <functional>
#include <thread>

namespace {

using Hold = void(std::atomic<uint32_t>*, std::atomic<uint32_t>*);

class Host : public testing::Test {
 protected:
  devbin::Kernel<Hold> load_hold() const {
    return device.load(pack.handle()).value().kernel<Hold>("hold").value();
  }

  /// Each of `count` threads launches one block of 1,024 threads, which stays until release().
  std::vector<std::jthread> start_launches(size_t count) {
    std::vector<std::jthread> threads(count);
    for (std::jthread& thread : threads) {
      thread = std::jthread([this] {
        const auto result = load_hold()({.block = 1024}, &finished, flags);
        EXPECT_TRUE(result) << result.message();
      });
    }
    while (flags[0] < 8) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    return threads;
  }
  void release() { flags[1] = 1; }

  /// Forks, and returns whether the child could load and launch. A child that hangs is killed.
  bool child_can_launch() {
    const pid_t child = fork();
    if (child == 0) {
      alarm(30);
      release();
      finished = 0;
      const bool launched =
          load_hold()({.grid = 8, .block = 2}, &finished, flags) && finished == 16;
      devbin_pack_close(pack.handle());
      _exit(launched ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    return status == 0;
  }

  void expect_forks_work_beside(const std::function<void()>& action) {
    const auto repeat = [&](const std::stop_token& stop) {
      while (!stop.stop_requested()) action();
    };
    const std::jthread first(repeat);
    const std::jthread second(repeat);
    for (int i = 0; i < 100; ++i) ASSERT_TRUE(child_can_launch()) << "child " << i;
  }

  devbin::Pack pack = devbin::Pack::open_file(std::getenv("TEST_PACK")).value();
  devbin::Device device = devbin::Device::get("host").value();
  std::atomic<uint32_t> finished = 0;
  std::atomic<uint32_t> flags[2] = {};
};

TEST_F(Host, AChildForkedBesideKernelLookUpsCanLaunch) {
  expect_forks_work_beside([&] {
    devbin::Device::get("host").value();
    load_hold();
  });
}

TEST_F(Host, AChildForkedBesideLoadsAndUnloadsCanLaunch) {
  expect_forks_work_beside([&] { device.load(pack.handle()).value().unload(); });
}

TEST_F(Host, AChildForkedWhileLaunchesHoldEveryStackCanLaunch) {
  const auto threads = start_launches(8);
  EXPECT_TRUE(child_can_launch());
  release();
}

TEST_F(Host, SixtyFourThreadsLaunchLargeBlocksAtOnce) {
  auto threads = start_launches(64);
  // Lets every launch that is able to start do so.
  for (uint32_t started = 0; started != flags[0];) {
    started = flags[0];
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
  }
  EXPECT_EQ(flags[0], 8) << "the other launches must wait for stacks";
  release();
  threads.clear();
  EXPECT_EQ(finished, 64 * 1024);
}

size_t thread_count() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

TEST_F(Host, LaunchesShareOneWorkerForEachOtherAllowedCpu) {
  cpu_set_t all;
  cpu_set_t one{};
  ASSERT_EQ(sched_getaffinity(0, sizeof all, &all), 0);
  CPU_SET(sched_getcpu(), &one);
  release();
  const auto launch = [&] { load_hold()({.grid = 1024, .block = 2}, &finished, flags).value(); };
  sched_setaffinity(0, sizeof one, &one);
  launch();
  EXPECT_EQ(thread_count(), 1);
  sched_setaffinity(0, sizeof all, &all);
  for (int i = 0; i < 10; ++i) launch();
  EXPECT_EQ(thread_count(), CPU_COUNT(&all));
  EXPECT_EQ(finished, 11 * 2048);
  EXPECT_TRUE(child_can_launch());
}

}  // namespace
