#include "runtime/host/block_runner.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <deque>
#include <future>
#include <optional>
#include <thread>
#include <vector>

#include "runtime/host/fiber.h"

namespace devbin {
namespace {

void set_coordinates(uint32_t* coordinates, uint64_t index, const uint32_t* extent) {
  for (size_t d = 0; d < 3; ++d) {
    coordinates[d] = static_cast<uint32_t>(index % extent[d]);
    index /= extent[d];
  }
}

uint64_t volume(const uint32_t* extent) { return uint64_t{extent[0]} * extent[1] * extent[2]; }

// Runs blocks one after another on the calling thread. A fiber continues from one kernel thread to
// the next until one has to wait, so a kernel without barriers costs two switches a block.
class BlockRunner {
 public:
  BlockRunner(HostEntry entry, const devbin_launch_config& config, const void* const* args)
      : entry_(entry),
        args_(args),
        threads_(volume(config.block)),
        waves_((threads_.size() + DEVBIN_HOST_LANES - 1) / DEVBIN_HOST_LANES),
        dynamic_shared_(config.shared_bytes / sizeof(SharedLine) + 1) {
    for (size_t index = 0; index < threads_.size(); ++index) {
      Thread& thread = threads_[index];
      set_coordinates(thread.thread_id, index, config.block);
      std::copy_n(config.block, 3, thread.block_size);
      std::copy_n(config.grid, 3, thread.block_count);
      thread.dynamic_shared = dynamic_shared_.data();
      thread.barrier = wait_at_barrier;
      thread.exchange = wait_for_lanes;
      thread.wave = &waves_[index / DEVBIN_HOST_LANES];
    }
  }

  void run(uint64_t block) {
    set_coordinates(block_id_.data(), block, threads_[0].block_count);
    started_ = ended_ = 0;
    for (size_t next = 0; started_ < threads_.size(); ++next) {
      // A second fiber means that threads wait, and then each of them may need a stack.
      if (next == 1 && !stacks_) stacks_.emplace(threads_.size());
      if (next == fibers_.size())
        fibers_.emplace_back([this](Fiber& fiber) { start_threads(fiber); });
      fibers_[next].resume();
    }
    while (ended_ < threads_.size()) {
      // Every thread that is left now waits. Lanes go first, as they may still reach the barrier.
      const Waiting released = publish_lane_values() ? Waiting::kForLanes : Waiting::kAtBarrier;
      for (Thread& thread : threads_) {
        if (thread.waiting != released) continue;
        thread.waiting = Waiting::kNo;
        thread.fiber->resume();
      }
    }
  }

 private:
  enum class Waiting { kNo, kAtBarrier, kForLanes };

  struct alignas(128) SharedLine {
    char bytes[128];
  };

  struct Wave {
    std::array<uint64_t, DEVBIN_HOST_LANES> values{};
    uint32_t active = 0;
  };

  struct Thread : devbin_host_thread {
    Wave* wave = nullptr;
    Fiber* fiber = nullptr;
    mutable Waiting waiting = Waiting::kNo;
    mutable uint64_t offered = 0;
  };

  void start_threads(Fiber& fiber) {
    while (started_ < threads_.size()) {
      Thread& thread = threads_[started_++];
      std::ranges::copy(block_id_, thread.block_id);
      thread.fiber = &fiber;
      entry_(&thread, args_);
      ++ended_;
    }
  }

  bool publish_lane_values() {
    bool any = false;
    for (Wave& wave : waves_) wave = {};
    for (size_t index = 0; index < threads_.size(); ++index) {
      const Thread& thread = threads_[index];
      if (thread.waiting != Waiting::kForLanes) continue;
      thread.wave->values[index % DEVBIN_HOST_LANES] = thread.offered;
      thread.wave->active |= 1U << index % DEVBIN_HOST_LANES;
      any = true;
    }
    return any;
  }

  static void wait_at_barrier(const devbin_host_thread* self) {
    const auto& thread = static_cast<const Thread&>(*self);
    thread.waiting = Waiting::kAtBarrier;
    thread.fiber->suspend();
  }

  static const uint64_t* wait_for_lanes(const devbin_host_thread* self, uint64_t value,
                                        uint32_t* active_lanes) {
    const auto& thread = static_cast<const Thread&>(*self);
    thread.waiting = Waiting::kForLanes;
    thread.offered = value;
    thread.fiber->suspend();
    *active_lanes = thread.wave->active;
    return thread.wave->values.data();
  }

  const HostEntry entry_;
  const void* const* const args_;
  std::vector<Thread> threads_;
  std::vector<Wave> waves_;
  std::vector<SharedLine> dynamic_shared_;
  SignalStack signal_stack_;
  std::optional<StackReservation> stacks_;
  std::deque<Fiber> fibers_;
  std::array<uint32_t, 3> block_id_{};
  size_t started_ = 0;
  size_t ended_ = 0;
};

}  // namespace

void run_grid(HostEntry entry, const devbin_launch_config& config, const void* const* args) {
  const uint64_t blocks = volume(config.grid);
  std::atomic<uint64_t> next_block = 0;
  const auto run_blocks = [&] {
    BlockRunner runner(entry, config, args);
    for (uint64_t block = next_block++; block < blocks; block = next_block++) runner.run(block);
  };

  const uint64_t workers = std::min<uint64_t>(
      {blocks, std::thread::hardware_concurrency(), kMaxFiberStacks / volume(config.block)});
  // No pool: a thread that outlived the launch would not survive fork() or dlclose().
  std::vector<std::future<void>> others;
  for (uint64_t worker = 1; worker < workers; ++worker) {
    others.push_back(std::async(std::launch::async, run_blocks));
  }
  run_blocks();
  for (std::future<void>& other : others) other.get();
}

}  // namespace devbin
