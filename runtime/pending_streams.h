// Tracks the streams with launches that nobody has waited for, for devbin_wait_other_streams().
#pragma once

#include <array>
#include <atomic>

#include "runtime/backend.h"

namespace devbin {

/// The caller may destroy a stream at any time, so the handles are only compared, never used.
class PendingStreams {
 public:
  /// Call it after the launch. It allocates nothing and takes no lock.
  void add(void* stream) {
    if (stream != nullptr) add_named(stream);  // Copies always wait for the default stream.
  }
  /// Waits for one stream, which is then no longer pending.
  void wait(Context& context, void* stream);
  /// Waits for the whole context if any stream is pending.
  void wait_all(Context& context);

 private:
  void add_named(void* stream);
  template <typename Wait>
  void clear_and_wait(void* stream, const Wait& wait);

  std::array<std::atomic<void*>, 16> streams_{};
  std::atomic<bool> untracked_ = false;  ///< Some pending stream is not in `streams_`.
  std::atomic<int> waits_ = 0;           ///< Threads that wait for a stream they have cleared.
};

}  // namespace devbin
