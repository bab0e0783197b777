#include "runtime/host/block_runner.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <mutex>
#include <optional>
#include <vector>

#include "runtime/host/address_sanitizer.h"
#include "runtime/host/block_checker.h"
#include "runtime/host/pools.h"
#include "support/error.h"

namespace devbin {
namespace {

uint64_t volume(const uint32_t* extent) { return uint64_t{extent[0]} * extent[1] * extent[2]; }

void set_coordinates(uint32_t* coordinates, uint64_t index, const uint32_t* extent) {
  for (size_t d = 0; d < 3; ++d) {
    coordinates[d] = static_cast<uint32_t>(index % extent[d]);
    index /= extent[d];
  }
}

void advance_coordinates(uint32_t* coordinates, const uint32_t* extent) {
  for (size_t d = 0; d < 3 && ++coordinates[d] == extent[d]; ++d) coordinates[d] = 0;
}

/// What the workers of one launch share.
struct GridLaunch {
  const HostKernelCode& code;
  const devbin_launch_config& config;
  const void* const* args;
  const uint64_t blocks = volume(config.grid);
  uint64_t workers = 1;
  std::atomic<uint64_t> next_block = 0;
  std::atomic<bool> has_failed = false;
  std::exception_ptr failure;

  /// The next blocks for a worker: many at first, so that each reads long runs of memory, and few
  /// at the end, so that they finish together. They start in order, so a block may wait for an
  /// earlier one.
  std::pair<uint64_t, uint64_t> take_blocks() {
    const uint64_t left = blocks - std::min(blocks, next_block.load(std::memory_order_relaxed));
    const uint64_t count = std::clamp<uint64_t>(left / (16 * workers), 1, 256);
    const uint64_t first = has_failed ? blocks : next_block.fetch_add(count);
    return {first, std::min(first + count, blocks)};
  }

  void record_failure() {
    if (!has_failed.exchange(true)) failure = std::current_exception();
  }
};

// Runs blocks one after another on the calling thread. The lead fiber runs the image's own loop
// over a block. Only when a thread has to wait do the later threads get fibers, which then pass
// control straight to each other.
class BlockRunner {
 public:
  explicit BlockRunner(GridLaunch& launch)
      : launch_(launch),
        code_(launch.code),
        threads_(volume(launch.config.block)),
        dynamic_shared_(launch.config.shared_bytes / sizeof(SharedLine) + 1) {
    Thread thread{};
    std::copy_n(launch.config.block, 3, thread.block_size);
    std::copy_n(launch.config.grid, 3, thread.block_count);
    thread.dynamic_shared = dynamic_shared_.data();
    thread.barrier = wait_at_barrier;
    thread.exchange = exchange_in_wave;
    thread.runner = this;
    for (Thread& each : threads_) {
      each = thread;
      ++thread.index;
      advance_coordinates(thread.thread_id, thread.block_size);
    }
    if (code_.checked_image != nullptr) {
      checker_.emplace(find_shared_memory(code_.checked_image()), launch.config, code_.lanes);
    }
  }

  void run() {
    fibers_.grow_to(1);
    lead_ = &fibers_[0];
    lead_->assign(run_blocks, this);
    origin_.switch_to(*lead_);
    if (is_abandoned_) fibers_.destroy_fibers();
  }

  static const uint64_t* exchange_among(const devbin_host_thread* self, uint64_t value,
                                        uint64_t mask, uint64_t* active_lanes) {
    Thread& thread = thread_of(self);
    BlockRunner& runner = *thread.runner;
    thread.offered = value;
    thread.mask = mask;
    runner.wait(thread, runner.at_exchange_);
    *active_lanes = thread.group;
    return &runner.lane_values_[thread.index & -runner.code_.lanes];
  }

  static void fail_thread(const devbin_host_thread* self, const char* message) {
    const Thread& thread = thread_of(self);
    thread.runner->guard([&] {
      fail(Fault::kDriver, "thread ", spell_coordinates(thread.thread_id), " ", message);
    });
  }

  static void check_access(const devbin_host_thread* self, const void* address, size_t size,
                           int is_write, const void* code, const void* caller) {
    const Thread& thread = thread_of(self);
    thread.runner->guard([&] {
      thread.runner->checker_->access(
          thread.index, {static_cast<const char*>(address), size, is_write != 0, code, caller});
    });
  }

 private:
  struct alignas(128) SharedLine {
    char bytes[128];
  };

  struct Thread : devbin_host_thread {
    BlockRunner* runner;
    Fiber* fiber;
    uint64_t offered;
    uint64_t mask;
    uint64_t group;  ///< The lanes that take part in its exchange.
    uint32_t index;
  };

  /// Lanes, by what they wait for.
  struct Wave {
    uint64_t waiting = 0;
    uint64_t exchanging = 0;
    uint64_t released = 0;
  };

  static Thread& thread_of(const devbin_host_thread* self) {
    return const_cast<Thread&>(static_cast<const Thread&>(*self));
  }

  /// An exception cannot pass through a kernel's frames, so a failure leaves the fibers behind.
  template <typename Action>
  void guard(const Action& action) {
    try {
      try {
        return action();
      } catch (const Failure& failure) {
        fail(failure.fault(), "in block ", spell_coordinates(block_id_.data()), ", ",
             failure.what());
      }
    } catch (...) {
      launch_.record_failure();
    }
    is_abandoned_ = true;
    running_->switch_to(origin_);
  }

  static Fiber& run_blocks(void* context, Fiber& lead) {
    auto& runner = *static_cast<BlockRunner*>(context);
    const uint32_t* grid = runner.launch_.config.grid;
    for (;;) {
      auto [block, end] = runner.launch_.take_blocks();
      if (block >= end) return runner.origin_;
      set_coordinates(runner.block_id_.data(), block, grid);
      for (; block < end; ++block) {
        runner.run_block(lead);
        advance_coordinates(runner.block_id_.data(), grid);
      }
    }
  }

  void run_block(Fiber& lead) {
    running_ = &lead;
    started_ = 0;
    used_fibers_ = 1;
    if (checker_) {
      checker_->begin_block();
    } else if (code_.loop != nullptr && code_.order == ThreadOrder::kForward) {
      std::ranges::copy(block_id_, threads_[0].block_id);
      code_.loop(threads_.data(), sizeof(Thread), launch_.args);
      if (started_ == 0) return;
    }
    Fiber& next = start_threads(this, lead);
    if (&next != &lead) lead.switch_to(next);
  }

  /// Continues from one thread to the next, until one has waited.
  static Fiber& start_threads(void* context, Fiber& /*fiber*/) {
    auto& runner = *static_cast<BlockRunner*>(context);
    while (runner.started_ < runner.threads_.size()) {
      Thread& thread = runner.threads_[runner.in_order(runner.started_++)];
      std::ranges::copy(runner.block_id_, thread.block_id);
      if (runner.code_.loop != nullptr) {
        runner.code_.loop(&thread, 0, runner.launch_.args);
      } else {
        runner.code_.entry(&thread, runner.launch_.args);
      }
    }
    return runner.next_fiber();
  }

  size_t in_order(size_t turn) const {
    // A prime above the largest block makes this a permutation.
    constexpr size_t kPrime = 1000003;
    const size_t count = threads_.size();
    if (code_.order == ThreadOrder::kForward) return turn;
    return code_.order == ThreadOrder::kReverse ? count - 1 - turn
                                                : (turn * kPrime + count / 2) % count;
  }

  [[gnu::always_inline]] void wait(Thread& thread, std::vector<Thread*>& waiters) {
    if (started_ == 0) started_ = thread.index + 1;  // The image's loop has run those before it.
    if (ready_.capacity() == 0) prepare_for_waiting();
    Fiber& own = *running_;
    thread.fiber = &own;
    waiters.push_back(&thread);
    Fiber& next = next_fiber();
    if (&next != &own) own.switch_to(next);
  }

  [[gnu::noinline]] void prepare_for_waiting() {
    guard([&] {
      for (auto* list : {&ready_, &at_barrier_, &at_exchange_}) list->reserve(threads_.size());
      waves_.resize((threads_.size() + code_.lanes - 1) / code_.lanes);
      lane_values_.resize(waves_.size() * code_.lanes);
      fibers_.grow_to(threads_.size());
    });
  }

  [[gnu::always_inline]] Fiber& next_fiber() {
    running_ = next_ready_ < ready_.size() ? ready_[next_ready_++]->fiber : find_next_fiber();
    return *running_;
  }

  /// The lead, if every thread has ended.
  [[gnu::noinline]] Fiber* find_next_fiber() {
    if (started_ < threads_.size()) {
      Fiber* spare = nullptr;
      guard([&] { spare = &fibers_[used_fibers_++]; });
      spare->assign(start_threads, this);
      return spare;
    }
    // Every thread that is left now waits. Lanes go first, as they may still reach the barrier.
    ready_.clear();
    next_ready_ = 0;
    if (!at_exchange_.empty()) {
      release_lanes();
    } else if (!at_barrier_.empty()) {
      if (checker_) checker_->pass_barrier();
      ready_.swap(at_barrier_);
    }
    return ready_.empty() ? lead_ : ready_[next_ready_++]->fiber;
  }

  /// Lanes that pass the same mask form a group, which is complete if no other lane in that mask
  /// waits elsewhere. If no group is complete, all go on without the missing lanes. Lanes that only
  /// ask which are active, with a mask of 0, go last, so that the others can catch up.
  void release_lanes() {
    const auto shift = std::countr_zero(code_.lanes);
    const auto bit = [&](const Thread* one) { return uint64_t{1} << (one->index & ~-code_.lanes); };
    std::ranges::fill(waves_, Wave{});
    std::ranges::fill(lane_values_, 0);
    for (const Thread* one : at_barrier_) waves_[one->index >> shift].waiting |= bit(one);
    for (const Thread* one : at_exchange_) waves_[one->index >> shift].exchanging |= bit(one);
    bool any_complete = false;
    for (size_t index = 0; index < waves_.size(); ++index) {
      Wave& wave = waves_[index];
      Thread* lanes = &threads_[index << shift];
      uint64_t asking = 0;
      for (uint64_t left = wave.exchanging; left != 0;) {
        const uint64_t mask = lanes[std::countr_zero(left)].mask;
        uint64_t group = 0;
        for (uint64_t rest = left; rest != 0; rest &= rest - 1) {
          if (lanes[std::countr_zero(rest)].mask == mask) group |= rest & -rest;
        }
        for (uint64_t rest = group; rest != 0; rest &= rest - 1)
          lanes[std::countr_zero(rest)].group = group;
        left &= ~group;
        if ((mask & (wave.waiting | wave.exchanging) & ~group) != 0) continue;
        (mask == 0 ? asking : wave.released) |= group;
        any_complete = true;
      }
      if (wave.released == 0) wave.released = asking;
    }
    if (checker_ && !any_complete) {
      fail_thread(at_exchange_.front(),
                  "waits in a warp function for lanes of its mask that wait "
                  "at a barrier or with another mask; pass a mask of the lanes that make the call");
    }
    std::erase_if(at_exchange_, [&](Thread* one) {
      if (any_complete && (waves_[one->index >> shift].released & bit(one)) == 0) return false;
      lane_values_[one->index] = one->offered;
      ready_.push_back(one);
      // A mask of 0 only asks which lanes are here, and orders nothing.
      if (checker_ && one->mask != 0 && std::bit_floor(one->group) == bit(one))
        checker_->synchronize_lanes(one->index & -code_.lanes, one->group);
      return true;
    });
  }

  static void wait_at_barrier(const devbin_host_thread* self) {
    Thread& thread = thread_of(self);
    BlockRunner& runner = *thread.runner;
    if (runner.checker_) runner.check_barrier(thread, __builtin_return_address(0));
    runner.wait(thread, runner.at_barrier_);
  }

  [[gnu::noinline]] void check_barrier(const Thread& thread, const void* code) {
    guard([&] { checker_->reach_barrier(thread.index, code); });
  }

  static const uint64_t* exchange_in_wave(const devbin_host_thread* self, uint64_t value,
                                          uint32_t* active_lanes) {
    uint64_t active = 0;
    const uint64_t* values = exchange_among(self, value, ~uint64_t{0}, &active);
    *active_lanes = static_cast<uint32_t>(active);
    return values;
  }

  GridLaunch& launch_;
  const HostKernelCode code_;
  std::vector<Thread> threads_;
  std::vector<SharedLine> dynamic_shared_;
  std::optional<BlockChecker> checker_;
  SignalStack signal_stack_;
  FiberLease fibers_;
  Fiber origin_;
  Fiber* lead_ = nullptr;
  Fiber* running_ = nullptr;
  bool is_abandoned_ = false;

  std::array<uint32_t, 3> block_id_{};
  size_t started_ = 0;
  size_t used_fibers_ = 0;
  std::vector<Thread*> ready_;
  size_t next_ready_ = 0;
  std::vector<Thread*> at_barrier_;
  std::vector<Thread*> at_exchange_;
  std::vector<Wave> waves_;
  std::vector<uint64_t> lane_values_;
};

}  // namespace

void set_host_callbacks(devbin_host_image& image) {
  image.exchange_among = BlockRunner::exchange_among;
  image.fail = BlockRunner::fail_thread;
  image.access = BlockRunner::check_access;
}

void run_grid(const HostKernelCode& code, const devbin_launch_config& config,
              const void* const* args) {
  GridLaunch launch{code, config, args};
  // A checked image keeps its threads' IDs in plain variables.
  static std::mutex checked_mutex;
  std::unique_lock checked_lock(checked_mutex, std::defer_lock);
  if (code.checked_image != nullptr) checked_lock.lock();
  // In another order the results must be repeatable too.
  if (launch.blocks > 1 && !checked_lock && code.order == ThreadOrder::kForward) {
    launch.workers =
        std::min<uint64_t>({launch.blocks, kMaxFiberStacks / volume(config.block), allowed_cpus()});
  }
  share_work(static_cast<uint32_t>(launch.workers - 1), [&launch] {
    try {
      if (launch.next_block < launch.blocks) BlockRunner(launch).run();
    } catch (...) {
      launch.record_failure();
    }
  });
  if (launch.failure) std::rethrow_exception(launch.failure);
}

}  // namespace devbin
