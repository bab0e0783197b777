#include "runtime/host/pools.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <csignal>
#include <mutex>
#include <thread>

namespace devbin {
namespace {

struct Affinity {
  cpu_set_t sets[8]{};  // For the 8,192 CPUs that Linux supports.

  static Affinity current() {
    Affinity affinity;
    sched_getaffinity(0, sizeof affinity.sets, affinity.sets);
    return affinity;
  }
  void adopt() const { sched_setaffinity(0, sizeof sets, sets); }
  uint32_t count() const { return static_cast<uint32_t>(CPU_COUNT_S(sizeof sets, sets)); }
  bool operator==(const Affinity& other) const {
    return CPU_EQUAL_S(sizeof sets, sets, other.sets);
  }
};

struct SharedWork {
  const std::function<void()>& work;
  Affinity affinity;
  uint32_t wanted = 0;
  uint32_t running = 0;
};

struct HostPools {
  std::mutex mutex;
  std::condition_variable work_posted;
  std::condition_variable returned;  ///< A worker has finished, or fibers are back.
  std::vector<SharedWork*> posted;
  std::vector<std::thread> workers;
  std::vector<std::unique_ptr<Fiber>> idle_fibers;
  size_t lent_fibers = 0;
  bool is_closed = false;

  void serve() {
    Affinity own = Affinity::current();
    std::unique_lock lock(mutex);
    while (!is_closed) {
      const auto found = std::ranges::find_if(posted, [](auto* one) { return one->wanted > 0; });
      if (found == posted.end()) {
        work_posted.wait(lock);
        continue;
      }
      SharedWork& shared = **found;
      --shared.wanted;
      ++shared.running;
      lock.unlock();
      if (own != shared.affinity) (own = shared.affinity).adopt();
      shared.work();
      lock.lock();
      if (--shared.running == 0) returned.notify_all();
    }
  }

  // The program's signals must not be delivered to our threads, except for a kernel's own faults.
  void add_workers(size_t count) {
    sigset_t blocked;
    sigset_t before;
    sigfillset(&blocked);
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT})
      sigdelset(&blocked, fault);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    try {
      while (workers.size() < count) workers.emplace_back([this] { serve(); });
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
      // With fewer workers, the launch only takes longer.
    }
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
  }
};

// Never deleted, since another thread may still launch during exit.
constinit std::atomic<HostPools*> current_pools = nullptr;

HostPools& host_pools() {
  HostPools* pools = current_pools;
  if (pools != nullptr) return *pools;
  static constinit pthread_once_t once = PTHREAD_ONCE_INIT;
  // A forked child has none of the workers, and the mutex may be held.
  pthread_once(&once, [] { pthread_atfork(nullptr, nullptr, [] { current_pools = nullptr; }); });
  auto created = std::make_unique<HostPools>();
  return current_pools.compare_exchange_strong(pools, created.get()) ? *created.release() : *pools;
}

// After dlclose() the workers' code is gone. A launch can be running only during exit, which must
// not wait for it.
[[gnu::destructor]] void close_host_pools() {
  HostPools* pools = current_pools;
  if (pools == nullptr) return;
  std::unique_lock lock(pools->mutex);
  if (!pools->posted.empty()) return;
  pools->is_closed = true;
  pools->idle_fibers.clear();
  lock.unlock();
  pools->work_posted.notify_all();
  for (std::thread& worker : pools->workers) worker.join();
}

}  // namespace

uint32_t allowed_cpus() { return std::max(Affinity::current().count(), 1U); }

void share_work(uint32_t helpers, const std::function<void()>& work) {
  if (helpers == 0) return work();
  SharedWork shared{work, Affinity::current()};
  HostPools& pools = host_pools();
  std::unique_lock lock(pools.mutex);
  if (!pools.is_closed && pools.workers.size() < helpers) pools.add_workers(helpers);
  shared.wanted = helpers;
  pools.posted.push_back(&shared);
  lock.unlock();
  for (uint32_t i = 0; i < helpers; ++i) pools.work_posted.notify_one();
  work();
  lock.lock();
  shared.wanted = 0;
  pools.returned.wait(lock, [&] { return shared.running == 0; });
  std::erase(pools.posted, &shared);
}

void FiberLease::grow_to(size_t count) {
  HostPools& pools = host_pools();
  fibers_.reserve(count);
  std::unique_lock lock(pools.mutex);
  if (count > 1) {
    pools.returned.wait(lock, [&] { return pools.lent_fibers + count <= kMaxFiberStacks; });
    pools.lent_fibers += count;
  }
  count_ = count;
  for (; fibers_.size() < count && !pools.idle_fibers.empty(); pools.idle_fibers.pop_back()) {
    fibers_.push_back(std::move(pools.idle_fibers.back()));
  }
}

Fiber& FiberLease::operator[](size_t index) {
  while (fibers_.size() <= index) fibers_.push_back(std::make_unique<Fiber>(Fiber::OwnStack{}));
  return *fibers_[index];
}

FiberLease::~FiberLease() {
  if (count_ == 0) return;
  HostPools& pools = host_pools();
  const std::scoped_lock lock(pools.mutex);
  // In reverse, so that the next launch gets the same stacks for the same threads.
  std::move(fibers_.rbegin(), fibers_.rend(), std::back_inserter(pools.idle_fibers));
  if (count_ == 1) return;
  pools.lent_fibers -= count_;
  pools.returned.notify_all();
}

}  // namespace devbin
