// Finds the bad accesses, races in shared memory and divergent barriers of a checked image. Each
// throws kDriver. Threads are given by their index in the block.
#pragma once

#include <devbin/devbin.h>

#include <bitset>
#include <map>
#include <vector>

#include "runtime/host/address_sanitizer.h"

namespace devbin {

/// "(3, 0, 0)"
std::string spell_coordinates(const uint32_t* coordinates);

class BlockChecker {
 public:
  struct Access {
    const char* address;
    size_t size;    ///< 0 before a barrier.
    bool is_write;  ///< An atomic operation counts as a read.
    const void* code;
    const void* caller;
  };

  BlockChecker(SharedMemory shared, const devbin_launch_config& config, uint32_t lanes);

  /// Also fills shared memory with NaNs, so that no value survives from an earlier block.
  void begin_block();
  void access(uint32_t thread, const Access& access);
  void reach_barrier(uint32_t thread, const void* code);
  void pass_barrier();
  /// `lanes` has a bit for each thread from `first` on.
  void synchronize_lanes(uint32_t first, uint64_t lanes);

 private:
  using Threads = std::bitset<1024>;

  struct Touch {
    uint64_t interval = 0;
    const void* code = nullptr;
    uint32_t thread = 0;
    uint32_t clock = 0;
  };

  /// The latest accesses to a byte of shared memory.
  struct History {
    Touch write;
    Touch read;
    Touch other_read;  ///< By another thread than `read`.
  };

  /// An instruction that writes, with the address that its function returns to.
  using SiteKey = std::pair<const void*, const void*>;
  struct WriteSite {
    Threads threads;                        ///< Since the last barrier.
    const void* skipped_barrier = nullptr;  ///< A thread came here instead of waiting there.
    uint32_t skipping_thread = 0;
  };

  void check_shared(uint32_t thread, const Access& access);
  void check_write_site(uint32_t thread, const Access& access);
  bool races(const Touch& earlier, uint32_t thread);
  /// The last count of `lane`'s synchronizations that `thread` has seen.
  uint32_t& clock(uint32_t thread, uint32_t lane) {
    return clocks_[thread * lanes_ + lane % lanes_];
  }
  std::string thread_name(uint32_t thread) const;

  SharedMemory shared_;
  devbin_launch_config config_;
  uint32_t lanes_;
  uint64_t interval_ = 0;  ///< Counts blocks and barriers.
  std::vector<History> histories_;
  std::vector<uint32_t> clocks_;
  std::map<SiteKey, WriteSite> write_sites_;
  std::map<const void*, Threads> barrier_visitors_;
  Threads at_barrier_;
  const void* barrier_ = nullptr;
  const void* barrier_caller_ = nullptr;
  uint32_t barrier_thread_ = 0;
};

}  // namespace devbin
