// Compiles only while our declarations of the CUDA driver API agree with NVIDIA's cuda.h.
#include <cuda.h>

#include <type_traits>

#include "runtime/cuda/cuda_driver.h"

// We call the first version, which every driver has, and whose type is the same.
#ifdef cuEventElapsedTime
#undef cuEventElapsedTime
decltype(cuEventElapsedTime_v2) cuEventElapsedTime;
#endif

namespace {

// We pass enumerations as int.
template <typename T>
struct Plain {
  using Type = std::conditional_t<std::is_enum_v<T> && sizeof(T) == sizeof(int), int, T>;
};
template <>
struct Plain<CUjit_option*> {
  using Type = int*;
};
template <>
struct Plain<const CUlaunchConfig*> {
  using Type = const devbin::cuda::LaunchExConfig*;
};
template <typename Result, typename... Params>
struct Plain<Result(Params...)> {
  using Type = typename Plain<Result>::Type(typename Plain<Params>::Type...);
};

// cuda.h renames by macro what has a later ABI, so the second check holds us to the current one.
#define SPELL(name) #name
#define DEVBIN_CUDA_SYMBOL(name, ...)                                                  \
  static_assert(std::is_same_v<Plain<decltype(name)>::Type, int(__VA_ARGS__)>, #name); \
  static_assert(sizeof(#name) == sizeof(SPELL(name)), #name);
#include "runtime/cuda/cuda_symbols.inc"

using namespace devbin::cuda;
static_assert(kSuccess == CUDA_SUCCESS);
static_assert(kErrorStubLibrary == CUDA_ERROR_STUB_LIBRARY);
static_assert(kErrorNoDevice == CUDA_ERROR_NO_DEVICE);
static_assert(kErrorInvalidContext == CUDA_ERROR_INVALID_CONTEXT);
static_assert(kErrorContextDestroyed == CUDA_ERROR_CONTEXT_IS_DESTROYED);
static_assert(kErrorNotFound == CUDA_ERROR_NOT_FOUND);
static_assert(
    kImageErrors ==
    std::to_array<int>({CUDA_ERROR_INVALID_IMAGE, CUDA_ERROR_NO_BINARY_FOR_GPU,
                        CUDA_ERROR_INVALID_PTX, CUDA_ERROR_JIT_COMPILER_NOT_FOUND,
                        CUDA_ERROR_UNSUPPORTED_PTX_VERSION, CUDA_ERROR_JIT_COMPILATION_DISABLED,
                        CUDA_ERROR_UNSUPPORTED_DEVSIDE_SYNC, CUDA_ERROR_INVALID_SOURCE,
                        CUDA_ERROR_SHARED_OBJECT_SYMBOL_NOT_FOUND, CUDA_ERROR_NOT_FOUND}));
static_assert(kDeviceMaxBlockX == CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X);
static_assert(kDeviceMaxBlockX + 2 == CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z);
static_assert(kDeviceMaxGridX == CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X);
static_assert(kDeviceMaxGridX + 2 == CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z);
static_assert(kDeviceMajor == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
static_assert(kDeviceMinor == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
static_assert(kDeviceMaxSharedOptIn == CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
static_assert(kFunctionMaxThreads == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
static_assert(kFunctionStaticShared == CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
static_assert(kFunctionMaxDynamicShared == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
static_assert(kErrorCooperativeTooLarge == CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE);
static_assert(kErrorInvalidClusterSize == CUDA_ERROR_INVALID_CLUSTER_SIZE);
static_assert(kDeviceWarpSize == CU_DEVICE_ATTRIBUTE_WARP_SIZE);
static_assert(kDeviceMultiprocessors == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
static_assert(kDeviceSharedPerMultiprocessor ==
              CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR);
static_assert(kDeviceCooperativeLaunch == CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH);
static_assert(kDeviceClusterLaunch == CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH);
static_assert(kFunctionVirtualArchitecture == CU_FUNC_ATTRIBUTE_PTX_VERSION);
static_assert(kFunctionLargeClusters == CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED);
static_assert(kLaunchCooperative == CU_LAUNCH_ATTRIBUTE_COOPERATIVE);
static_assert(kLaunchCluster == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION);
static_assert(kLaunchDependent == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION);
static_assert(kStreamNonBlocking == CU_STREAM_NON_BLOCKING);
static_assert(kJitErrorLog == CU_JIT_ERROR_LOG_BUFFER);
static_assert(kJitErrorLogSize == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES);

static_assert(sizeof(LaunchExAttribute) == sizeof(CUlaunchAttribute));
static_assert(offsetof(LaunchExAttribute, value) == offsetof(CUlaunchAttribute, value));
static_assert(sizeof(LaunchExConfig) == sizeof(CUlaunchConfig));
static_assert(offsetof(LaunchExConfig, block) == offsetof(CUlaunchConfig, blockDimX));
static_assert(offsetof(LaunchExConfig, shared_bytes) == offsetof(CUlaunchConfig, sharedMemBytes));
static_assert(offsetof(LaunchExConfig, stream) == offsetof(CUlaunchConfig, hStream));
static_assert(offsetof(LaunchExConfig, attributes) == offsetof(CUlaunchConfig, attrs));
static_assert(offsetof(LaunchExConfig, attribute_count) == offsetof(CUlaunchConfig, numAttrs));

}  // namespace
