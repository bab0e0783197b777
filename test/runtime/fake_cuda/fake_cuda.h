// The controls of a stand-in libcuda.so.1. It runs nothing, and records what it is asked.
#pragma once

#include <array>
#include <atomic>
#include <mutex>
#include <set>
#include <string>
#include <vector>

struct CUctx_st {
  int device = 0;
  std::atomic<unsigned long long> id = 0;  ///< 0 once destroyed.
};

#pragma GCC visibility push(default)
namespace fake_cuda {

struct Attributes {
  std::array<unsigned, 3> cluster{};
  bool cooperative = false;
  bool dependent = false;

  bool operator==(const Attributes&) const = default;
};

struct Launch {
  unsigned long long context = 0;
  unsigned grid[3]{}, block[3]{}, shared = 0;
  void* stream = nullptr;
  int first_argument = 0;
  Attributes attributes{};
};

struct State {
  int version = 13000;
  std::vector<int> sms = {90, 86};
  std::atomic<long> calls = 0;
  std::atomic<long> failing_call = -1;  ///< The value of `calls` at which one fails.
  std::atomic<int> live_modules = 0;
  std::atomic<int> live_allocations = 0;
  std::atomic<int> live_streams = 0;
  std::atomic<int> live_events = 0;
  std::atomic<int> misuses = 0;  ///< Calls in the wrong context, or in a destroyed one.
  std::atomic<int> errors = 0;   ///< Calls that failed, each of which compute-sanitizer reports.
  std::atomic<int> next_load_error = 0;
  std::atomic<int> loaded_functions = 0;  ///< As under lazy loading, a look-up loads a function.
  std::atomic<int> context_waits = 0;
  std::atomic<int> early_downloads = 0;  ///< Made while `busy_streams` was not empty.
  std::mutex mutex;
  std::set<void*> busy_streams;     ///< All but the default stream are non-blocking.
  std::vector<std::string> loaded;  ///< Each image handed over; it rejects any that says "reject".
  /// A stream that waited for an event, and the stream that the event was recorded on.
  std::vector<std::pair<void*, void*>> stream_waits;
  Launch last_launch;
};

State& state();
/// Also gives a destroyed context's address to a new one, as the real driver may.
void create(CUctx_st& context, int device);
void destroy(CUctx_st& context);
/// The calling thread's.
std::vector<CUctx_st*>& context_stack();

}  // namespace fake_cuda
#pragma GCC visibility pop
