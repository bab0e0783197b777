#include "runtime/pending_streams.h"

#include <algorithm>

namespace devbin {

void PendingStreams::add_named(void* stream) {
  for (std::atomic<void*>& slot : streams_) {
    void* seen = slot;
    if (seen == stream || (seen == nullptr && slot.compare_exchange_strong(seen, stream))) return;
  }
  untracked_ = true;
}

// Clears `stream`, or every stream if it is null. Clearing comes first, so that a launch made
// during the wait stays pending.
template <typename Wait>
void PendingStreams::clear_and_wait(void* stream, const Wait& wait) {
  ++waits_;
  if (stream == nullptr) untracked_ = false;
  for (std::atomic<void*>& slot : streams_) {
    void* expected = stream != nullptr ? stream : slot.load();
    slot.compare_exchange_strong(expected, nullptr);
  }
  try {
    wait();
  } catch (...) {
    untracked_ = true;
    --waits_;
    throw;
  }
  --waits_;
}

void PendingStreams::wait(Context& context, void* stream) {
  const auto holds_stream = [&](const std::atomic<void*>& slot) { return slot == stream; };
  if (stream == nullptr || std::ranges::none_of(streams_, holds_stream)) {
    context.wait(stream);
  } else {
    clear_and_wait(stream, [&] { context.wait(stream); });
  }
}

void PendingStreams::wait_all(Context& context) {
  const auto is_used = [](const std::atomic<void*>& slot) { return slot != nullptr; };
  const auto is_pending = [&] { return untracked_ || std::ranges::any_of(streams_, is_used); };
  // A stream that another thread has cleared is covered by `waits_`, or is pending again if that
  // thread's wait failed; hence the second check.
  if (is_pending() || waits_ > 0 || is_pending()) {
    clear_and_wait(nullptr, [&] { context.wait_all(); });
  }
}

}  // namespace devbin
