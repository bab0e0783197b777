#include "support/progress.h"

#include <algorithm>
#include <cstdio>
#include <string>

#include "support/report.h"

namespace devbin {
namespace {

constexpr std::chrono::milliseconds kProgressInterval{200};

}  // namespace

Progress::Progress(std::string_view activity, uint64_t total)
    : activity_(activity),
      total_(std::max<uint64_t>(total, 1)),
      is_terminal_(standard_error_is_terminal()),
      next_update_(std::chrono::steady_clock::now() + kProgressInterval) {}

Progress::~Progress() {
  if (line_size_ != 0) std::fputs(concat('\r', std::string(line_size_, ' '), '\r').c_str(), stderr);
}

void Progress::advance(uint64_t amount) {
  if (!is_terminal_) return;
  const std::scoped_lock lock(mutex_);
  done_ += amount;
  const auto now = std::chrono::steady_clock::now();
  if (now < next_update_) return;
  next_update_ = now + kProgressInterval;
  const std::string line = concat("devbin: ", activity_, ": ", 100 * done_ / total_, '%');
  line_size_ = line.size();
  std::fputs(concat('\r', line).c_str(), stderr);
}

}  // namespace devbin
