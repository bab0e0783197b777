// The CUDA driver API, as far as we use it, declared without NVIDIA's header. A test compares the
// two. cuCtxGetId makes CUDA 12.0 the oldest driver: nothing else distinguishes a context from a
// later one at the same address.
#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>

struct CUctx_st;
struct CUmod_st;
struct CUfunc_st;
struct CUstream_st;
struct CUevent_st;

namespace devbin::cuda {

inline constexpr int kSuccess = 0;
inline constexpr int kErrorStubLibrary = 34;
inline constexpr int kErrorNoDevice = 100;
inline constexpr int kErrorInvalidContext = 201;
inline constexpr int kErrorNotFound = 500;
inline constexpr int kErrorContextDestroyed = 709;
inline constexpr int kErrorCooperativeTooLarge = 720;
inline constexpr int kErrorInvalidClusterSize = 912;

/// The load errors that the image causes: invalid image, no binary for the GPU, invalid
/// PTX, no JIT compiler, unsupported PTX version, JIT disabled, unsupported device-side
/// synchronization, invalid source, and two kinds of unresolved symbol.
inline constexpr std::array kImageErrors = {200, 209, 218, 221, 222, 223, 225, 300, 302, 500};

inline constexpr int kDeviceMaxBlockX = 2;  // Y and Z follow.
inline constexpr int kDeviceMaxGridX = 5;   // Likewise.
inline constexpr int kDeviceWarpSize = 10;
inline constexpr int kDeviceMultiprocessors = 16;
inline constexpr int kDeviceMajor = 75;
inline constexpr int kDeviceMinor = 76;
inline constexpr int kDeviceSharedPerMultiprocessor = 81;
inline constexpr int kDeviceCooperativeLaunch = 95;
inline constexpr int kDeviceMaxSharedOptIn = 97;
inline constexpr int kDeviceClusterLaunch = 120;

inline constexpr int kFunctionMaxThreads = 0;
inline constexpr int kFunctionStaticShared = 1;
inline constexpr int kFunctionVirtualArchitecture = 5;
inline constexpr int kFunctionMaxDynamicShared = 8;
inline constexpr int kFunctionLargeClusters = 14;

inline constexpr int kLaunchCooperative = 2;
inline constexpr int kLaunchCluster = 4;
inline constexpr int kLaunchDependent = 6;

inline constexpr unsigned kStreamNonBlocking = 1;

inline constexpr int kJitErrorLog = 5;
inline constexpr int kJitErrorLogSize = 6;

/// CUlaunchAttribute. Its value is a union, of which we use only the first 12 bytes.
struct LaunchExAttribute {
  int id;
  alignas(8) std::array<unsigned, 16> value;
};

/// CUlaunchConfig.
struct LaunchExConfig {
  std::array<unsigned, 3> grid;
  std::array<unsigned, 3> block;
  unsigned shared_bytes;
  CUstream_st* stream;
  LaunchExAttribute* attributes;
  unsigned attribute_count;
};

struct Api {
#define DEVBIN_CUDA_SYMBOL(name, ...) int (*name)(__VA_ARGS__) = nullptr;
#include "runtime/cuda/cuda_symbols.inc"
#undef DEVBIN_CUDA_SYMBOL

  void check(int result, const char* call) const {
    if (result != kSuccess) reject(result, call);
  }
  /// Throws kDriver with describe_error(), then `detail`.
  [[noreturn]] void reject(int result, const char* call, std::string_view detail = {}) const;
  /// "cuMemAlloc: CUDA_ERROR_OUT_OF_MEMORY (2)"
  std::string describe_error(int result, const char* call) const;
};

/// Opens and initialises the driver.
Api open_api();

}  // namespace devbin::cuda
