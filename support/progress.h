// One line on a terminal that shows how far a long step is.
#pragma once

#include <chrono>
#include <cstdint>
#include <mutex>
#include <string_view>

namespace devbin {

/// Prints nothing unless standard error is a terminal and the step takes a noticeable time.
class Progress {
 public:
  Progress(std::string_view activity, uint64_t total);
  /// Erases the line.
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  /// Safe from any thread.
  void advance(uint64_t amount);

 private:
  const std::string_view activity_;
  const uint64_t total_;
  const bool is_terminal_;
  std::mutex mutex_;
  uint64_t done_ = 0;
  std::chrono::steady_clock::time_point next_update_;
  size_t line_size_ = 0;
};

}  // namespace devbin
