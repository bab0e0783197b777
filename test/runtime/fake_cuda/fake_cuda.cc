#include "test/runtime/fake_cuda/fake_cuda.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <span>
#include <string_view>

#include "runtime/cuda/cuda_driver.h"

struct CUfunc_st {
  unsigned long long context = 0;
  int dynamic_shared = 48 << 10;
  int architecture = 0;
  bool large_clusters = false;
};

struct CUstream_st {};

struct CUevent_st {
  CUstream_st* stream = nullptr;
  long time = 0;  ///< In milliseconds; each record takes one.
  bool complete = false;
};

struct CUmod_st {
  CUfunc_st function;
};

namespace fake_cuda {

// With FAKE_CUDA_TRACE set, each call goes to standard output, among the program's own lines.
static bool fails(const char* call) {
  static const bool trace = std::getenv("FAKE_CUDA_TRACE") != nullptr;
  if (trace) std::printf("driver: %s\n", call);
  return state().calls++ == state().failing_call;
}

static unsigned long long current_id() {
  return context_stack().empty() ? 0 : context_stack().back()->id.load();
}

static int error(int result) {
  if (result != 0) ++state().errors;
  return result;
}

static int misuse() {
  ++state().misuses;
  return error(201);
}

State& state() {
  static auto* const only = new State;
  return *only;
}

void create(CUctx_st& context, int device) {
  static std::atomic<unsigned long long> last_id;
  context.device = device;
  context.id = ++last_id;
}

void destroy(CUctx_st& context) { context.id = 0; }

std::vector<CUctx_st*>& context_stack() {
  thread_local std::vector<CUctx_st*> stack;
  return stack;
}

}  // namespace fake_cuda

using namespace fake_cuda;
using namespace devbin::cuda;

constexpr int kMultiprocessors = 10;
constexpr int kThreadsPerMultiprocessor = 2048;

#define MAY_FAIL() \
  if (fails(__func__)) return error(999)
#define IN_CONTEXT() \
  MAY_FAIL();        \
  if (current_id() == 0) return misuse()

#pragma GCC visibility push(default)
extern "C" {

#define DEVBIN_CUDA_SYMBOL(name, ...) int name(__VA_ARGS__);
#include "runtime/cuda/cuda_symbols.inc"

int cuInit(unsigned) {
  MAY_FAIL();
  const char* result = std::getenv("FAKE_CUDA_INIT");
  return error(result != nullptr ? static_cast<int>(std::strtol(result, nullptr, 10)) : 0);
}

int cuGetErrorName(int result, const char** name) {
  *name = result == 200 ? "CUDA_ERROR_INVALID_IMAGE" : "CUDA_ERROR_UNKNOWN";
  return 0;
}

int cuDriverGetVersion(int* version) {
  MAY_FAIL();
  *version = state().version;
  return 0;
}

int cuDeviceGetCount(int* count) {
  MAY_FAIL();
  *count = static_cast<int>(state().sms.size());
  return 0;
}

int cuDeviceGet(int* device, int ordinal) {
  MAY_FAIL();
  *device = ordinal;
  return 0;
}

int cuDeviceGetName(char* name, int size, int) {
  MAY_FAIL();
  std::snprintf(name, size, "Fake GPU");
  return 0;
}

int cuDeviceGetAttribute(int* value, int attribute, int device) {
  MAY_FAIL();
  constexpr std::array kLimits = {0, 1024, 1024, 1024, 64, INT32_MAX, 65535, 65535};
  const int sm = state().sms.at(device);
  const std::pair<int, int> known[] = {{kDeviceWarpSize, 32},
                                       {kDeviceMultiprocessors, kMultiprocessors},
                                       {kDeviceMajor, sm / 10},
                                       {kDeviceMinor, sm % 10},
                                       {kDeviceSharedPerMultiprocessor, 101 << 10},
                                       {kDeviceCooperativeLaunch, sm >= 90},
                                       {kDeviceMaxSharedOptIn, 100 << 10},
                                       {kDeviceClusterLaunch, sm >= 90}};
  const auto* found = std::ranges::find(known, attribute, &std::pair<int, int>::first);
  *value = found != std::end(known) ? found->second : kLimits.at(attribute);
  return 0;
}

int cuDevicePrimaryCtxRetain(CUctx_st** context, int device) {
  MAY_FAIL();
  static std::array<CUctx_st, 2> primaries;
  *context = &primaries.at(device);
  if ((*context)->id == 0) create(**context, device);
  return 0;
}

int cuCtxGetCurrent(CUctx_st** context) {
  MAY_FAIL();
  *context = context_stack().empty() ? nullptr : context_stack().back();
  return 0;
}

#ifndef FAKE_CUDA_11
int cuCtxGetId(CUctx_st* context, unsigned long long* id) {
  MAY_FAIL();
  *id = context != nullptr ? context->id.load() : current_id();
  return *id != 0 ? 0 : error(201);
}
#endif

int cuCtxGetDevice(int* device) {
  IN_CONTEXT();
  *device = context_stack().back()->device;
  return 0;
}

int cuCtxPushCurrent_v2(CUctx_st* context) {
  MAY_FAIL();
  if (context->id == 0) return misuse();
  context_stack().push_back(context);
  return 0;
}

int cuCtxPopCurrent_v2(CUctx_st** context) {
  *context = context_stack().back();
  context_stack().pop_back();
  return 0;
}

int cuModuleLoadDataEx(CUmod_st** module, const void* image, unsigned, int*, void** values) {
  IN_CONTEXT();
  if (reinterpret_cast<uintptr_t>(image) % 64 != 0) return misuse();
  const std::scoped_lock lock(state().mutex);
  if (state().loaded.emplace_back(static_cast<const char*>(image)).starts_with("reject")) {
    std::snprintf(static_cast<char*>(values[0]), reinterpret_cast<size_t>(values[1]),
                  "jit log of %s", state().loaded.back().c_str());
    return error(200);
  }
  if (const int result = state().next_load_error.exchange(0)) return error(result);
  *module = new CUmod_st{{current_id()}};
  const bool is_old = state().loaded.back().starts_with("compute_75");
  (*module)->function.architecture = is_old ? 75 : state().sms.at(context_stack().back()->device);
  ++state().live_modules;
  return 0;
}

int cuModuleUnload(CUmod_st* module) {
  fails(__func__);
  if (module->function.context != current_id()) return misuse();
  delete module;
  --state().live_modules;
  return 0;
}

int cuModuleGetFunction(CUfunc_st** function, CUmod_st* module, const char*) {
  IN_CONTEXT();
  *function = &module->function;
  ++state().loaded_functions;
  return 0;
}

int cuModuleGetGlobal_v2(unsigned long long* address, size_t* size, CUmod_st*, const char* name) {
  IN_CONTEXT();
  *address = 0x1000;
  *size = 4;
  return std::string_view(name) == "counter" ? 0 : error(500);
}

int cuFuncGetAttribute(int* value, int attribute, CUfunc_st* function) {
  IN_CONTEXT();
  *value = attribute == kFunctionMaxThreads ? 512 : 1 << 10;
  if (attribute == kFunctionVirtualArchitecture) *value = function->architecture;
  return 0;
}

int cuFuncSetAttribute(CUfunc_st* function, int attribute, int value) {
  IN_CONTEXT();
  if (attribute == kFunctionMaxDynamicShared) function->dynamic_shared = value;
  if (attribute == kFunctionLargeClusters) function->large_clusters = value != 0;
  return 0;
}

int cuLaunchKernel(CUfunc_st* function, unsigned gx, unsigned gy, unsigned gz, unsigned bx,
                   unsigned by, unsigned bz, unsigned shared, CUstream_st* stream, void** args,
                   void**) {
  IN_CONTEXT();
  if (function->context != current_id() || static_cast<int>(shared) > function->dynamic_shared)
    return misuse();
  const std::scoped_lock lock(state().mutex);
  if (stream != nullptr) state().busy_streams.insert(stream);
  state().last_launch = {current_id(), {gx, gy, gz}, {bx, by, bz},
                         shared,       stream,       *static_cast<int*>(args[0])};
  return 0;
}

int cuLaunchKernelEx(const LaunchExConfig* config, CUfunc_st* function, void** args, void**) {
  const auto& [grid, block, shared, stream, attributes, count] = *config;
  Attributes asked;
  for (const auto& [id, value] : std::span(attributes, count)) {
    if (id == kLaunchCluster) asked.cluster = {value[0], value[1], value[2]};
    if (id == kLaunchCooperative) asked.cooperative = value[0] != 0;
    if (id == kLaunchDependent) asked.dependent = value[0] != 0;
  }
  const auto volume = [](const std::array<unsigned, 3>& v) { return v[0] * v[1] * v[2]; };
  if (volume(asked.cluster) > (function->large_clusters ? 16 : 8))
    return error(kErrorInvalidClusterSize);
  if (asked.cooperative &&
      volume(grid) > kThreadsPerMultiprocessor / volume(block) * kMultiprocessors)
    return error(kErrorCooperativeTooLarge);
  const int result = cuLaunchKernel(function, grid[0], grid[1], grid[2], block[0], block[1],
                                    block[2], shared, stream, args, nullptr);
  const std::scoped_lock lock(state().mutex);
  if (result == 0) state().last_launch.attributes = asked;
  return result;
}

int cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, CUfunc_st*, int threads, size_t) {
  IN_CONTEXT();
  *blocks = kThreadsPerMultiprocessor / threads;
  return 0;
}

int cuCtxSynchronize() {
  IN_CONTEXT();
  ++state().context_waits;
  const std::scoped_lock lock(state().mutex);
  state().busy_streams.clear();
  return 0;
}

int cuStreamSynchronize(CUstream_st* stream) {
  IN_CONTEXT();
  const std::scoped_lock lock(state().mutex);
  state().busy_streams.erase(stream);
  return 0;
}

int cuStreamCreate(CUstream_st** stream, unsigned flags) {
  IN_CONTEXT();
  if (flags != kStreamNonBlocking) return misuse();
  *stream = new CUstream_st;
  ++state().live_streams;
  return 0;
}

int cuStreamDestroy_v2(CUstream_st* stream) {
  IN_CONTEXT();
  delete stream;
  --state().live_streams;
  return 0;
}

int cuStreamWaitEvent(CUstream_st* stream, CUevent_st* event, unsigned) {
  IN_CONTEXT();
  const std::scoped_lock lock(state().mutex);
  state().stream_waits.emplace_back(stream, event->stream);
  return 0;
}

int cuEventCreate(CUevent_st** event, unsigned) {
  IN_CONTEXT();
  *event = new CUevent_st;
  ++state().live_events;
  return 0;
}

int cuEventDestroy_v2(CUevent_st* event) {
  IN_CONTEXT();
  delete event;
  --state().live_events;
  return 0;
}

int cuEventRecord(CUevent_st* event, CUstream_st* stream) {
  IN_CONTEXT();
  static std::atomic<long> clock;
  *event = {stream, ++clock};
  return 0;
}

int cuEventSynchronize(CUevent_st* event) {
  IN_CONTEXT();
  event->complete = true;
  return 0;
}

int cuEventElapsedTime(float* milliseconds, CUevent_st* start, CUevent_st* end) {
  IN_CONTEXT();
  *milliseconds = static_cast<float>(end->time - start->time);
  return start->complete && end->complete ? 0 : error(600);
}

int cuMemcpyAsync(unsigned long long to, unsigned long long from, size_t size,
                  CUstream_st* stream) {
  IN_CONTEXT();
  const std::scoped_lock lock(state().mutex);
  if (stream != nullptr) state().busy_streams.insert(stream);
  std::memcpy(reinterpret_cast<void*>(to), reinterpret_cast<void*>(from), size);
  return 0;
}

int cuMemAlloc_v2(unsigned long long* address, size_t size) {
  IN_CONTEXT();
  *address = reinterpret_cast<uintptr_t>(std::calloc(size, 1));
  ++state().live_allocations;
  return 0;
}

int cuMemFree_v2(unsigned long long address) {
  IN_CONTEXT();
  std::free(reinterpret_cast<void*>(address));
  --state().live_allocations;
  return 0;
}

int cuMemcpyHtoD_v2(unsigned long long to, const void* from, size_t size) {
  IN_CONTEXT();
  std::memcpy(reinterpret_cast<void*>(to), from, size);
  return 0;
}

int cuMemcpyDtoH_v2(void* to, unsigned long long from, size_t size) {
  IN_CONTEXT();
  const std::scoped_lock lock(state().mutex);
  if (!state().busy_streams.empty()) ++state().early_downloads;
  std::memcpy(to, reinterpret_cast<void*>(from), size);
  return 0;
}

}  // extern "C"
#pragma GCC visibility pop

// For tests in Python, which cannot read State.
extern "C" [[gnu::visibility("default")]] void* fake_cuda_last_stream() {
  return fake_cuda::state().last_launch.stream;
}
