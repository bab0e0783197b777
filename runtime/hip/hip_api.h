// The part of HIP's interface that devbin uses; it is the same in HIP 5, 6 and 7 except for the
// device properties. test/simulated_amd/hip_declarations.cc compares all of it with AMD's headers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "runtime/driver_library.h"

namespace devbin {

using HipError = int;

// Our name, its value, and AMD's name.
#define DEVBIN_HIP_CONSTANTS(X)                                                   \
  X(kHipSuccess, 0, hipSuccess)                                                   \
  X(kHipNoDevice, 100, hipErrorNoDevice)                                          \
  X(kHipInvalidDevice, 101, hipErrorInvalidDevice)                                \
  X(kHipInvalidImage, 200, hipErrorInvalidImage)                                  \
  X(kHipNoBinaryForGpu, 209, hipErrorNoBinaryForGpu)                              \
  X(kHipInvalidKernelFile, 218, hipErrorInvalidKernelFile)                        \
  X(kHipUndefinedSymbol, 302, hipErrorSharedObjectSymbolNotFound)                 \
  X(kHipCodeObjectInitFailed, 303, hipErrorSharedObjectInitFailed)                \
  X(kHipNotFound, 500, hipErrorNotFound)                                          \
  X(kHipCooperativeTooLarge, 720, hipErrorCooperativeLaunchTooLarge)              \
  X(kHipHostToDevice, 1, hipMemcpyHostToDevice)                                   \
  X(kHipDeviceToHost, 2, hipMemcpyDeviceToHost)                                   \
  X(kHipAnyDirection, 4, hipMemcpyDefault)                                        \
  X(kHipNonBlocking, 1, hipStreamNonBlocking)                                     \
  X(kHipCooperativeLaunch, 10, hipDeviceAttributeCooperativeLaunch)               \
  X(kHipMaxBlockX, 26, hipDeviceAttributeMaxBlockDimX)                            \
  X(kHipMaxBlockY, 27, hipDeviceAttributeMaxBlockDimY)                            \
  X(kHipMaxBlockZ, 28, hipDeviceAttributeMaxBlockDimZ)                            \
  X(kHipMaxGridX, 29, hipDeviceAttributeMaxGridDimX)                              \
  X(kHipMaxGridY, 30, hipDeviceAttributeMaxGridDimY)                              \
  X(kHipMaxGridZ, 31, hipDeviceAttributeMaxGridDimZ)                              \
  X(kHipComputeUnits, 63, hipDeviceAttributeMultiprocessorCount)                  \
  X(kHipMaxShared, 74, hipDeviceAttributeMaxSharedMemoryPerBlock)                 \
  X(kHipWaveSize, 87, hipDeviceAttributeWarpSize)                                 \
  X(kHipSharedPerUnit, 10002, hipDeviceAttributeMaxSharedMemoryPerMultiprocessor) \
  X(kHipKernelMaxThreads, 0, HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)            \
  X(kHipKernelStaticShared, 1, HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)

#define DEVBIN_HIP_CONSTANT(name, value, vendor_name) inline constexpr int name = value;
DEVBIN_HIP_CONSTANTS(DEVBIN_HIP_CONSTANT)
#undef DEVBIN_HIP_CONSTANT

/// The streams hipStreamLegacy and hipStreamPerThread are small numbers, up to this one.
inline constexpr uintptr_t kHipLastSpecialStream = 2;

/// hipDeviceProp_t, with room to grow: nothing else gives the target ID.
template <size_t kArchOffset>
struct alignas(8) HipProperties {
  char name[256];
  char before_arch[kArchOffset - sizeof name];
  char gcnArchName[256];
  char after_arch[4096];
};
using Hip5Properties = HipProperties<396>;
using Hip6Properties = HipProperties<1160>;

// The name, how it is looked up, and the type. Modules, functions, streams and events are void*.
#define DEVBIN_HIP_FUNCTIONS(X)                                                                  \
  X(hipInit, required, HipError(unsigned))                                                       \
  X(hipRuntimeGetVersion, required, HipError(int*))                                              \
  X(hipGetErrorName, required, const char*(HipError))                                            \
  X(hipGetLastError, required, HipError())                                                       \
  X(hipGetDeviceCount, required, HipError(int*))                                                 \
  X(hipGetDevice, required, HipError(int*))                                                      \
  X(hipSetDevice, required, HipError(int))                                                       \
  X(hipGetDeviceProperties, optional, HipError(Hip5Properties*, int))                            \
  X(hipGetDevicePropertiesR0600, optional, HipError(Hip6Properties*, int))                       \
  X(hipDeviceGetAttribute, required, HipError(int*, int, int))                                   \
  X(hipMalloc, required, HipError(void**, size_t))                                               \
  X(hipFree, required, HipError(void*))                                                          \
  X(hipMemcpy, required, HipError(void*, const void*, size_t, int))                              \
  X(hipGetStreamDeviceId, required, int(void*))                                                  \
  X(hipStreamSynchronize, required, HipError(void*))                                             \
  X(hipStreamCreateWithFlags, required, HipError(void**, unsigned))                              \
  X(hipStreamDestroy, required, HipError(void*))                                                 \
  X(hipStreamWaitEvent, required, HipError(void*, void*, unsigned))                              \
  X(hipMemcpyAsync, required, HipError(void*, const void*, size_t, int, void*))                  \
  X(hipEventCreate, required, HipError(void**))                                                  \
  X(hipEventDestroy, required, HipError(void*))                                                  \
  X(hipEventRecord, required, HipError(void*, void*))                                            \
  X(hipEventSynchronize, required, HipError(void*))                                              \
  X(hipEventElapsedTime, required, HipError(float*, void*, void*))                               \
  X(hipDeviceSynchronize, required, HipError())                                                  \
  X(hipModuleLoadData, required, HipError(void**, const void*))                                  \
  X(hipModuleUnload, required, HipError(void*))                                                  \
  X(hipModuleGetFunction, required, HipError(void**, void*, const char*))                        \
  X(hipModuleGetGlobal, required, HipError(void**, size_t*, void*, const char*))                 \
  X(hipFuncGetAttribute, required, HipError(int*, int, void*))                                   \
  X(hipModuleOccupancyMaxActiveBlocksPerMultiprocessor, required,                                \
    HipError(int*, void*, int, size_t))                                                          \
  X(hipModuleLaunchCooperativeKernel, optional,                                                  \
    HipError(void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void*, \
             void**))                                                                            \
  X(hipModuleLaunchKernel, required,                                                             \
    HipError(void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void*, \
             void**, void**))

struct HipApi {
  /// Opens the library, and calls nothing in it.
  HipApi();

  DEVBIN_HIP_FUNCTIONS(DEVBIN_FUNCTION_POINTER)

  /// Hides our failure from the caller's next hipGetLastError. Returns `error`.
  HipError absorb(HipError error) const;
  std::string explain(HipError error) const;
  /// Throws kDriver unless `error`, which `function` returned, is success.
  void check(HipError error, const char* function) const;
  /// The same for loading an image, but throws ImageRejected if the image is the cause.
  void check_load(HipError error, const char* function) const;
};

}  // namespace devbin
