// The controls of a stand-in libcuda.so.1. It runs nothing, and records what it is asked.
#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <vector>

struct CUctx_st {
  int device = 0;
  std::atomic<unsigned long long> id = 0;  ///< 0 once destroyed.
};

#pragma GCC visibility push(default)
namespace fake_cuda {

struct Launch {
  unsigned long long context = 0;
  unsigned grid[3]{}, block[3]{}, shared = 0;
  void* stream = nullptr;
  int first_argument = 0;
};

struct State {
  int version = 13000;
  std::vector<int> sms = {90, 86};
  std::atomic<long> calls = 0;
  std::atomic<long> failing_call = -1;  ///< The value of `calls` at which one fails.
  std::atomic<int> live_modules = 0;
  std::atomic<int> live_allocations = 0;
  std::atomic<int> misuses = 0;  ///< Calls in the wrong context, or in a destroyed one.
  std::mutex mutex;
  std::vector<std::string> loaded;  ///< Each image handed over; it refuses any that says "refuse".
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
