// A CUDA runtime that runs nothing, and prints the image that each use of a kernel or variable
// would get. It reads fatbins with no code of devbin's. STAND_IN_GPUS lists its GPUs, as "80 90";
// STAND_IN_SLOW names a step, "start" or "register", that takes half a second.
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <zstd.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <map>
#include <mutex>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

#ifndef RUNTIME_NAME
#define RUNTIME_NAME "cudart"
#endif

namespace {

struct Module {
  const char* wrapper;  // It is read at each use, as lazy loading does.
  bool has_ended = false;
};
struct Symbol {
  Module* module;
  const char* name;
};

std::mutex mutex;
auto& symbols = *new std::map<const void*, Symbol>;
std::atomic<bool> has_exited = false;
thread_local cudaError_t last_error = cudaSuccess;
thread_local int current_device = 0;

void require(bool condition, const char* problem) {
  if (condition) return;
  std::fprintf(stderr, "stand-in: %s\n", problem);
  std::abort();
}

template <typename T>
T load(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

void pause_in(const std::string& step) {
  const char* slow = std::getenv("STAND_IN_SLOW");
  if (slow != nullptr && slow == step) std::this_thread::sleep_for(std::chrono::milliseconds(500));
}

std::vector<int> gpus() {
  static std::atomic<bool> has_started = false;
  if (!has_started.exchange(true)) {
    std::puts(RUNTIME_NAME " starts");
    pause_in("start");
    dlopen("libm.so.6", RTLD_NOW);  // Loading the driver takes the dynamic linker's lock.
  }
  std::istringstream list(std::getenv("STAND_IN_GPUS"));
  std::vector<int> found;
  for (int sm = 0; list >> sm;) found.push_back(sm);
  return found;
}

struct Entry {
  const char* header;

  bool is_cubin() const { return load<uint16_t>(header) == 2; }
  int sm() const { return load<int>(header + 28); }
  uint64_t flags() const { return load<uint64_t>(header + 40); }
  bool is_specific() const { return (flags() & 0x100000) != 0; }
  const char* payload() const { return header + load<uint32_t>(header + 4); }
  const char* end() const { return payload() + load<uint64_t>(header + 8); }
  std::string target() const {
    return (is_cubin() ? "sm_" : "compute_") + std::to_string(sm()) + (is_specific() ? "a" : "");
  }

  /// 0 if it does not run on that GPU.
  int rank(int gpu) const {
    if (sm() > gpu || (is_specific() && sm() != gpu) || (is_cubin() && sm() / 10 != gpu / 10)) {
      return 0;
    }
    return (is_cubin() ? 10000 : 0) + 2 * sm() + (is_specific() ? 1 : 0);
  }

  size_t hash() const {
    std::string image(payload(), end());
    if ((flags() & 0x8000) != 0) {
      image.resize(load<uint64_t>(header + 56));
      require(ZSTD_decompress(image.data(), image.size(), payload(), load<uint32_t>(header + 16)) ==
                  image.size(),
              "an entry does not decompress");
    }
    require(is_cubin() ? image.starts_with("\177ELF") : image.ends_with('\0'), "a bad image");
    image.resize(image.find_last_not_of('\0') + 1);
    return std::hash<std::string>()(image);
  }
};

std::vector<Entry> entries_of(const char* wrapper) {
  require(load<uint32_t>(wrapper) == 0x466243b1, "the wrapper's magic number is wrong");
  const auto version = load<uint32_t>(wrapper + 4);
  require(version == (load<void*>(wrapper + 16) != nullptr ? 2 : 1), "the wrapper is wrong");
  const char* fatbin = load<const char*>(wrapper + 8);
  require(load<uint64_t>(fatbin) == 0x00100001ba55ed50, "the fatbin's header is wrong");
  const char* end = fatbin + 16 + load<uint64_t>(fatbin + 8);
  std::vector<Entry> entries;
  for (const char* next = fatbin + 16; next != end; next = entries.back().end()) {
    require(next < end && reinterpret_cast<uintptr_t>(next) % 8 == 0, "an entry is misplaced");
    entries.push_back({next});
  }
  return entries;
}

cudaError_t use(const char* call, const void* address) {
  const std::vector<int> present = gpus();
  if (present.empty()) return last_error = cudaErrorNoDevice;
  const int gpu = present[current_device];
  const std::lock_guard lock(mutex);
  const auto found = symbols.find(address);
  if (found == symbols.end()) return last_error = cudaErrorInvalidDeviceFunction;
  const auto [module, name] = found->second;
  require(module->has_ended, "a module is used before its registration has ended");
  Entry best{nullptr};
  for (const Entry& entry : entries_of(module->wrapper)) {
    if (entry.rank(gpu) > (best.header != nullptr ? best.rank(gpu) : 0)) best = entry;
  }
  if (best.header == nullptr) return last_error = cudaErrorNoKernelImageForDevice;
  std::printf(RUNTIME_NAME " uses %s %zx for %s in %s\n", best.target().c_str(), best.hash(), name,
              call);
  return cudaSuccess;
}

void add_symbol(Module* module, const void* address, const char* name) {
  const std::lock_guard lock(mutex);
  require(!module->has_ended, "a symbol is registered too late");
  symbols.emplace(address, Symbol{module, name});
}

cudaError_t use_in_launch(const char* call, const void* kernel, dim3 grid, dim3 block,
                          size_t shared_bytes) {
  require(grid.x * grid.y * grid.z * block.x * block.y * block.z == 1 && shared_bytes == 0,
          "a launch's arguments were changed");
  return use(call, kernel);
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, readability-*)
extern "C" {

Module* __cudaRegisterFatBinary(const char* wrapper) {
  [[maybe_unused]] static const int once = std::atexit([] { has_exited = true; });
  std::string targets;
  for (const Entry& entry : entries_of(wrapper)) targets += " " + entry.target();
  std::printf(RUNTIME_NAME " registers%s\n", targets.c_str());
  pause_in("register");
  return new Module{wrapper};
}
void __cudaRegisterFatBinaryEnd(Module* module) { module->has_ended = true; }
void __cudaUnregisterFatBinary(Module* module) {
  require(!has_exited, "a module is unregistered after the runtime's exit handler");
  entries_of(module->wrapper);
  std::puts(RUNTIME_NAME " unregisters");
  const std::lock_guard lock(mutex);
  std::erase_if(symbols, [&](const auto& symbol) { return symbol.second.module == module; });
}
void __cudaRegisterFunction(Module* module, void* address, char*, char* name, int limit, void* a,
                            void* b, void* c, void* d, void* e) {
  require(limit == -1 && !a && !b && !c && !d && !e, "a kernel's registration was changed");
  add_symbol(module, address, name);
}
void __cudaRegisterVar(Module* module, void* address, char*, char* name, int, size_t size) {
  require(size == sizeof(int), "a variable's registration was changed");
  add_symbol(module, address, name);
}
void __cudaRegisterManagedVar(Module* module, int** pointer, char*, char* name) {
  *pointer = new int;
  add_symbol(module, static_cast<void*>(pointer), name);
}
char __cudaInitModule(Module* module) { return module->has_ended ? 1 : 0; }

cudaError_t __cudaGetKernel(const void** kernel, const void* address) {
  const std::lock_guard lock(mutex);
  *kernel = symbols.contains(address) ? address : nullptr;
  return cudaSuccess;
}
int __cudaPushCallConfiguration() { return 0; }
int __cudaPopCallConfiguration(dim3*, dim3*, size_t* shared_bytes) { return *shared_bytes = 0, 0; }

#define LAUNCH(name)                                                                 \
  cudaError_t name(const void* kernel, dim3 grid, dim3 block, void**, size_t shared, \
                   cudaStream_t) {                                                   \
    return use_in_launch(#name, kernel, grid, block, shared);                        \
  }
LAUNCH(__cudaLaunchKernel)
LAUNCH(cudaLaunchKernel)
LAUNCH(cudaLaunchKernel_ptsz)
LAUNCH(cudaLaunchCooperativeKernel)
LAUNCH(cudaLaunchCooperativeKernel_ptsz)

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t*, const void* kernel, void**) {
  return use(__func__, kernel);
}
cudaError_t cudaLaunchKernelExC_ptsz(void*, const void* kernel) { return use(__func__, kernel); }
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* kernel) {
  attributes->maxThreadsPerBlock = 1024;
  return use(__func__, kernel);
}
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int*, const void* kernel, int,
                                                                   size_t, unsigned) {
  return use(__func__, kernel);
}
cudaError_t cudaMemcpyToSymbol(const void* symbol, const void*, size_t, size_t, cudaMemcpyKind) {
  return use(__func__, symbol);
}
cudaError_t cudaMemcpyFromSymbol(void*, const void* symbol, size_t, size_t, cudaMemcpyKind) {
  return use(__func__, symbol);
}
cudaError_t cudaMemcpyToSymbol_ptds(const void* symbol) { return use(__func__, symbol); }
cudaError_t cudaMemcpyFromSymbol_ptds(void*, const void* symbol) { return use(__func__, symbol); }
cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t*, cudaGraph_t, const cudaGraphNode_t*, size_t,
                                   const cudaKernelNodeParams* parameters) {
  return use(__func__, parameters->func);
}
cudaError_t cudaGraphAddNode(cudaGraphNode_t*, cudaGraph_t, const cudaGraphNode_t*,
                             const cudaGraphEdgeData*, size_t, cudaGraphNodeParams* parameters) {
  return use(__func__, parameters->kernel.func);
}
cudaError_t cudaGraphAddMemcpyNodeFromSymbol(cudaGraphNode_t*, cudaGraph_t, const cudaGraphNode_t*,
                                             size_t, void*, const void* symbol, size_t size, size_t,
                                             cudaMemcpyKind kind) {
  require(size == sizeof(int) && kind == cudaMemcpyDeviceToDevice, "a copy was changed");
  return use(__func__, symbol);
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = static_cast<int>(gpus().size());
  return *count > 0 ? cudaSuccess : last_error = cudaErrorNoDevice;
}
cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  const int sm = gpus().at(device);
  *value = attribute == cudaDevAttrComputeCapabilityMajor   ? sm / 10
           : attribute == cudaDevAttrComputeCapabilityMinor ? sm % 10
                                                            : 0;
  return cudaSuccess;
}
cudaError_t cudaDriverGetVersion(int* version) { return *version = CUDART_VERSION, cudaSuccess; }
cudaError_t cudaRuntimeGetVersion(int* version) { return cudaDriverGetVersion(version); }
cudaError_t cudaSetDevice(int device) {
  if (device < 0) return last_error = cudaErrorInvalidDevice;
  current_device = device;
  return cudaSuccess;
}
cudaError_t cudaGetLastError() {
  const cudaError_t error = last_error;
  last_error = cudaSuccess;
  return error;
}

// These succeed and do nothing. The label avoids the header's declaration.
#define IGNORED(name)                 \
  int ignore_##name() __asm__(#name); \
  int ignore_##name() { return 0; }
IGNORED(cudaMalloc)
IGNORED(cudaFree)
IGNORED(cudaMemcpy)
IGNORED(cudaMemcpy_ptds)
IGNORED(cudaDeviceSynchronize)
IGNORED(cudaStreamCreate)
IGNORED(cudaStreamBeginCapture)
IGNORED(cudaStreamBeginCapture_ptsz)
IGNORED(cudaStreamEndCapture)
IGNORED(cudaStreamEndCapture_ptsz)
IGNORED(cudaGraphCreate)
IGNORED(cudaGraphInstantiate)
IGNORED(cudaGraphLaunch)
IGNORED(cudaGraphLaunch_ptsz)
}
// NOLINTEND(bugprone-reserved-identifier, readability-*)
