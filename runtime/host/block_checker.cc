#include "runtime/host/block_checker.h"

#include <devbin/kernel/host_abi.h>

#include <algorithm>
#include <array>
#include <bit>

#include "runtime/host/fiber.h"
#include "support/error.h"

namespace devbin {
namespace {

const char* verb_of(bool is_write) { return is_write ? " writes " : " reads "; }

bool is_within(const char* address, const void* start, size_t size) {
  return reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(start) < size;
}

}  // namespace

std::string spell_coordinates(const uint32_t* coordinates) {
  return concat('(', coordinates[0], ", ", coordinates[1], ", ", coordinates[2], ')');
}

BlockChecker::BlockChecker(SharedMemory shared, const devbin_launch_config& config, uint32_t lanes)
    : shared_(shared),
      config_(config),
      lanes_(lanes),
      histories_(shared.all.size() - DEVBIN_HOST_SHARED_BYTES + config.shared_bytes),
      clocks_(Threads().size() * lanes) {}

void BlockChecker::begin_block() {
  constexpr char kNanByte = '\xff';
  std::fill(shared_.all.data(), shared_.dynamic + config_.shared_bytes, kNanByte);
  std::fill(shared_.dynamic + DEVBIN_HOST_SHARED_BYTES, std::to_address(shared_.all.end()),
            kNanByte);
  write_sites_.clear();
  barrier_visitors_.clear();
  ++interval_;
}

void BlockChecker::access(uint32_t thread, const Access& access) {
  if (access.size == 0) {
    barrier_caller_ = access.caller;
    return;
  }
  if (is_within(access.address, __builtin_frame_address(0), kFiberStackSize)) return;
  std::string place;
  const ptrdiff_t offset = access.address - shared_.dynamic;
  if (is_within(access.address, shared_.dynamic, DEVBIN_HOST_SHARED_BYTES) &&
      static_cast<size_t>(offset) + access.size > config_.shared_bytes) {
    place = concat("at offset ", offset, " of ", config_.shared_bytes,
                   " bytes of dynamic shared memory");
  } else if (is_within(access.address, shared_.all.data(), shared_.all.size())) {
    check_shared(thread, access);
  } else {
    place = describe_bad_access(access.address, access.size);
  }
  if (!place.empty()) {
    fail(Fault::kDriver, "a bad access: ", thread_name(thread), verb_of(access.is_write),
         access.size, " bytes ", place, at_source_line(access.code));
  }
  if (access.is_write) check_write_site(thread, access);
}

// Two writes are not reported, because threads often store the same value.
void BlockChecker::check_shared(uint32_t thread, const Access& access) {
  auto first = static_cast<size_t>(access.address - shared_.all.data());
  if (access.address >= shared_.dynamic + DEVBIN_HOST_SHARED_BYTES)
    first -= DEVBIN_HOST_SHARED_BYTES - config_.shared_bytes;
  const Touch touch{interval_, access.code, thread, clock(thread, thread)};
  for (size_t at = first; at < std::min(first + access.size, histories_.size()); ++at) {
    History& history = histories_[at];
    const Touch& earlier = !access.is_write              ? history.write
                           : races(history.read, thread) ? history.read
                                                         : history.other_read;
    if (races(earlier, thread)) {
      const bool is_one_wave = earlier.thread / lanes_ == thread / lanes_;
      fail(Fault::kDriver, "a race: ", thread_name(thread), verb_of(access.is_write),
           "shared memory", at_source_line(access.code), " that ", thread_name(earlier.thread),
           access.is_write ? " reads" : " writes", at_source_line(earlier.code),
           "; put a barrier between them",
           is_one_wave ? ", even within a warp, whose lanes need not run in lockstep" : "");
    }
    if (!access.is_write && history.read.thread != thread) history.other_read = history.read;
    (access.is_write ? history.write : history.read) = touch;
  }
}

bool BlockChecker::races(const Touch& earlier, uint32_t thread) {
  if (earlier.interval != interval_ || earlier.thread == thread) return false;
  const bool is_one_wave = earlier.thread / lanes_ == thread / lanes_;
  return !is_one_wave || clock(thread, earlier.thread) <= earlier.clock;
}

void BlockChecker::synchronize_lanes(uint32_t first, uint64_t lanes) {
  std::array<uint32_t, 64> joined{};
  for (uint64_t rest = lanes; rest != 0; rest &= rest - 1) {
    const uint32_t thread = first + static_cast<uint32_t>(std::countr_zero(rest));
    ++clock(thread, thread);
    for (uint32_t lane = 0; lane < lanes_; ++lane)
      joined[lane] = std::max(joined[lane], clock(thread, lane));
  }
  for (uint64_t rest = lanes; rest != 0; rest &= rest - 1) {
    const uint32_t thread = first + static_cast<uint32_t>(std::countr_zero(rest));
    std::copy_n(joined.begin(), lanes_, &clock(thread, 0));
  }
}

void BlockChecker::reach_barrier(uint32_t thread, const void* code) {
  if (at_barrier_.any() && code != barrier_) {
    fail(Fault::kDriver, "a divergent barrier: ", thread_name(thread), " waits",
         at_source_line(code), ", and ", thread_name(barrier_thread_), " at another barrier",
         at_source_line(barrier_), "; every thread must reach the same one");
  }
  at_barrier_.set(thread);
  barrier_ = code;
  barrier_thread_ = thread;
}

// A thread may return before a barrier, but not go around it. It went around if it never waited
// there, and ran a later write of the same function, which the waiting threads then run too. The
// code is not optimized, so its addresses follow the source.
void BlockChecker::pass_barrier() {
  const Threads& visitors = barrier_visitors_[barrier_] |= at_barrier_;
  for (auto& [key, site] : write_sites_) {
    const Threads skipping = site.threads & ~visitors;
    if (key.second == barrier_caller_ && key.first > barrier_ && skipping.any()) {
      site.skipped_barrier = barrier_;
      for (site.skipping_thread = 0; !skipping[site.skipping_thread];) ++site.skipping_thread;
    }
    site.threads.reset();
  }
  at_barrier_.reset();
  ++interval_;
}

void BlockChecker::check_write_site(uint32_t thread, const Access& access) {
  WriteSite& site = write_sites_[{access.code, access.caller}];
  site.threads.set(thread);
  if (site.skipped_barrier == nullptr || !barrier_visitors_[site.skipped_barrier][thread]) return;
  fail(Fault::kDriver, "a divergent barrier: ", thread_name(thread), " waits",
       at_source_line(site.skipped_barrier), ", but ", thread_name(site.skipping_thread),
       " skips that barrier and goes on", at_source_line(access.code),
       "; every thread must reach it");
}

std::string BlockChecker::thread_name(uint32_t thread) const {
  const uint32_t* size = config_.block;
  const uint32_t id[] = {thread % size[0], thread / size[0] % size[1], thread / size[0] / size[1]};
  return "thread " + spell_coordinates(id);
}

}  // namespace devbin
