// The part of ROCr's interface that devbin uses (HSA Runtime Specification 1.2, and AMD's
// extensions). test/simulated_amd/hsa_declarations.cc compares all of it with AMD's headers.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

#include "runtime/driver_library.h"

namespace devbin {

using HsaStatus = uint32_t;
/// An agent, ISA, region, pool, signal, reader, executable or symbol: in C, a struct of one
/// uint64_t.
using HsaHandle = uint64_t;
using HsaVisitor = HsaStatus (*)(HsaHandle, void*);
/// Takes an executable, an agent and a symbol.
using HsaSymbolVisitor = HsaStatus (*)(HsaHandle, HsaHandle, HsaHandle, void*);

// Our name, its value, and AMD's name.
#define DEVBIN_HSA_CONSTANTS(X)                                                        \
  X(kHsaSuccess, 0, HSA_STATUS_SUCCESS)                                                \
  X(kHsaOutOfResources, 0x1008, HSA_STATUS_ERROR_OUT_OF_RESOURCES)                     \
  X(kHsaIncompatibleArguments, 0x100d, HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS)        \
  X(kHsaInvalidIsa, 0x100f, HSA_STATUS_ERROR_INVALID_ISA)                              \
  X(kHsaInvalidCodeObject, 0x1010, HSA_STATUS_ERROR_INVALID_CODE_OBJECT)               \
  X(kHsaUndefinedVariable, 0x1015, HSA_STATUS_ERROR_VARIABLE_UNDEFINED)                \
  X(kHsaInvalidIsaName, 0x1017, HSA_STATUS_ERROR_INVALID_ISA_NAME)                     \
  X(kHsaNoSuchSymbol, 0x1013, HSA_STATUS_ERROR_INVALID_SYMBOL_NAME)                    \
  X(kHsaAgentProfile, 4, HSA_AGENT_INFO_PROFILE)                                       \
  X(kHsaAgentWaveSize, 6, HSA_AGENT_INFO_WAVEFRONT_SIZE)                               \
  X(kHsaAgentMaxBlock, 7, HSA_AGENT_INFO_WORKGROUP_MAX_DIM)                            \
  X(kHsaAgentMaxBlockThreads, 8, HSA_AGENT_INFO_WORKGROUP_MAX_SIZE)                    \
  X(kHsaAgentMaxGrid, 9, HSA_AGENT_INFO_GRID_MAX_DIM)                                  \
  X(kHsaAgentDeviceType, 17, HSA_AGENT_INFO_DEVICE)                                    \
  X(kHsaAgentComputeUnits, 0xa002, HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT)              \
  X(kHsaAgentProduct, 0xa009, HSA_AMD_AGENT_INFO_PRODUCT_NAME)                         \
  X(kHsaDeviceGpu, 1, HSA_DEVICE_TYPE_GPU)                                             \
  X(kHsaIsaNameLength, 0, HSA_ISA_INFO_NAME_LENGTH)                                    \
  X(kHsaIsaName, 1, HSA_ISA_INFO_NAME)                                                 \
  X(kHsaRegionSegment, 0, HSA_REGION_INFO_SEGMENT)                                     \
  X(kHsaRegionFlags, 1, HSA_REGION_INFO_GLOBAL_FLAGS)                                  \
  X(kHsaRegionGlobal, 0, HSA_REGION_SEGMENT_GLOBAL)                                    \
  X(kHsaRegionKernarg, 1, HSA_REGION_GLOBAL_FLAG_KERNARG)                              \
  X(kHsaPoolSegment, 0, HSA_AMD_MEMORY_POOL_INFO_SEGMENT)                              \
  X(kHsaPoolFlags, 1, HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS)                           \
  X(kHsaPoolSize, 2, HSA_AMD_MEMORY_POOL_INFO_SIZE)                                    \
  X(kHsaPoolGlobal, 0, HSA_AMD_SEGMENT_GLOBAL)                                         \
  X(kHsaPoolGroup, 3, HSA_AMD_SEGMENT_GROUP)                                           \
  X(kHsaPoolCoarseGrained, 4, HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED)          \
  X(kHsaDefaultRounding, 0, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT)                   \
  X(kHsaSymbolKind, 0, HSA_EXECUTABLE_SYMBOL_INFO_TYPE)                                \
  X(kHsaSymbolNameLength, 1, HSA_EXECUTABLE_SYMBOL_INFO_NAME_LENGTH)                   \
  X(kHsaSymbolName, 2, HSA_EXECUTABLE_SYMBOL_INFO_NAME)                                \
  X(kHsaVariableSize, 9, HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_SIZE)                     \
  X(kHsaKernelGroupSize, 13, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_GROUP_SEGMENT_SIZE)     \
  X(kHsaKernelPrivateSize, 14, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_PRIVATE_SEGMENT_SIZE) \
  X(kHsaKernelDynamicStack, 15, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_DYNAMIC_CALLSTACK)   \
  X(kHsaVariableAddress, 21, HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS)              \
  X(kHsaKernelObject, 22, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT)                    \
  X(kHsaKindVariable, 0, HSA_SYMBOL_KIND_VARIABLE)                                     \
  X(kHsaQueueMultiProducer, 0, HSA_QUEUE_TYPE_MULTI)                                   \
  X(kHsaQueueAgent, 0, HSA_AMD_QUEUE_INFO_AGENT)                                       \
  X(kHsaSignalLess, 2, HSA_SIGNAL_CONDITION_LT)                                        \
  X(kHsaWaitBlocked, 0, HSA_WAIT_STATE_BLOCKED)                                        \
  X(kHsaPacketDispatch, 2, HSA_PACKET_TYPE_KERNEL_DISPATCH)                            \
  X(kHsaBarrierBit, 8, HSA_PACKET_HEADER_BARRIER)                                      \
  X(kHsaAcquireScopeBit, 9, HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE)                   \
  X(kHsaReleaseScopeBit, 11, HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE)                  \
  X(kHsaScopeSystem, 2, HSA_FENCE_SCOPE_SYSTEM)

#define DEVBIN_HSA_CONSTANT(name, value, vendor_name) inline constexpr uint32_t name = value;
DEVBIN_HSA_CONSTANTS(DEVBIN_HSA_CONSTANT)
#undef DEVBIN_HSA_CONSTANT

struct HsaDispatchPacket {
  uint32_t header_and_setup;
  std::array<uint16_t, 3> workgroup_size;
  uint16_t reserved0;
  std::array<uint32_t, 3> grid_size;  ///< In work-items.
  uint32_t private_segment_size;
  uint32_t group_segment_size;
  uint64_t kernel_object;
  void* kernarg_address;
  uint64_t reserved2;
  HsaHandle completion_signal;
};

/// An hsa_queue_t, and the start of the amd_queue_t that holds it.
struct HsaQueue {
  uint32_t type;
  uint32_t features;
  HsaDispatchPacket* base_address;
  HsaHandle doorbell_signal;
  uint32_t size;
  uint32_t reserved1;
  uint64_t id;  ///< Never reused in the process, unlike the queue's address.
  std::array<uint64_t, 3> unused;
  uint32_t group_segment_aperture_base_hi;
  uint32_t private_segment_aperture_base_hi;
};

using HsaQueueErrorHandler = void (*)(HsaStatus, HsaQueue*, void*);

// The name, how it is looked up, and the type.
#define DEVBIN_HSA_FUNCTIONS(X)                                                                  \
  X(hsa_init, required, HsaStatus())                                                             \
  X(hsa_shut_down, required, HsaStatus())                                                        \
  X(hsa_status_string, required, HsaStatus(HsaStatus, const char**))                             \
  X(hsa_iterate_agents, required, HsaStatus(HsaVisitor, void*))                                  \
  X(hsa_agent_get_info, required, HsaStatus(HsaHandle, uint32_t, void*))                         \
  X(hsa_agent_iterate_isas, required, HsaStatus(HsaHandle, HsaVisitor, void*))                   \
  X(hsa_agent_iterate_regions, required, HsaStatus(HsaHandle, HsaVisitor, void*))                \
  X(hsa_isa_get_info_alt, required, HsaStatus(HsaHandle, uint32_t, void*))                       \
  X(hsa_region_get_info, required, HsaStatus(HsaHandle, uint32_t, void*))                        \
  X(hsa_memory_allocate, required, HsaStatus(HsaHandle, size_t, void**))                         \
  X(hsa_memory_free, required, HsaStatus(void*))                                                 \
  X(hsa_amd_agent_iterate_memory_pools, required, HsaStatus(HsaHandle, HsaVisitor, void*))       \
  X(hsa_amd_memory_pool_get_info, required, HsaStatus(HsaHandle, uint32_t, void*))               \
  X(hsa_amd_memory_pool_allocate, required, HsaStatus(HsaHandle, size_t, uint32_t, void**))      \
  X(hsa_amd_memory_pool_free, required, HsaStatus(void*))                                        \
  X(hsa_memory_copy, required, HsaStatus(void*, const void*, size_t))                            \
  X(hsa_code_object_reader_create_from_memory, required,                                         \
    HsaStatus(const void*, size_t, HsaHandle*))                                                  \
  X(hsa_code_object_reader_destroy, required, HsaStatus(HsaHandle))                              \
  X(hsa_executable_create_alt, required, HsaStatus(uint32_t, uint32_t, const char*, HsaHandle*)) \
  X(hsa_executable_load_agent_code_object, required,                                             \
    HsaStatus(HsaHandle, HsaHandle, HsaHandle, const char*, HsaHandle*))                         \
  X(hsa_executable_freeze, required, HsaStatus(HsaHandle, const char*))                          \
  X(hsa_executable_destroy, required, HsaStatus(HsaHandle))                                      \
  X(hsa_executable_get_symbol_by_name, required,                                                 \
    HsaStatus(HsaHandle, const char*, const HsaHandle*, HsaHandle*))                             \
  X(hsa_executable_iterate_agent_symbols, required,                                              \
    HsaStatus(HsaHandle, HsaHandle, HsaSymbolVisitor, void*))                                    \
  X(hsa_executable_symbol_get_info, required, HsaStatus(HsaHandle, uint32_t, void*))             \
  X(hsa_queue_create, required,                                                                  \
    HsaStatus(HsaHandle, uint32_t, uint32_t, HsaQueueErrorHandler, void*, uint32_t, uint32_t,    \
              HsaQueue**))                                                                       \
  X(hsa_queue_destroy, required, HsaStatus(HsaQueue*))                                           \
  X(hsa_amd_queue_get_info, optional, HsaStatus(HsaQueue*, uint32_t, void*))                     \
  X(hsa_queue_add_write_index_relaxed, required, uint64_t(const HsaQueue*, uint64_t))            \
  X(hsa_queue_load_read_index_scacquire, required, uint64_t(const HsaQueue*))                    \
  X(hsa_signal_create, required, HsaStatus(int64_t, uint32_t, const HsaHandle*, HsaHandle*))     \
  X(hsa_signal_load_scacquire, required, int64_t(HsaHandle))                                     \
  X(hsa_signal_store_screlease, required, void(HsaHandle, int64_t))                              \
  X(hsa_signal_wait_scacquire, required, int64_t(HsaHandle, uint32_t, int64_t, uint64_t, uint32_t))

/// An HsaVisitor that appends to the std::vector<HsaHandle> at `handles`.
HsaStatus append_hsa_handle(HsaHandle handle, void* handles);

struct HsaApi {
  /// Opens the library, and calls nothing in it.
  HsaApi();

  DEVBIN_HSA_FUNCTIONS(DEVBIN_FUNCTION_POINTER)

  std::string explain(HsaStatus status) const;
  /// Throws kDriver unless `status`, which `function` returned, is success.
  void check(HsaStatus status, const char* function) const;
  /// The same for a step of loading an image, but throws ImageRejected if the image is the cause.
  void check_load(HsaStatus status, const char* function) const;
};

/// The attribute, of type T, that one of the *_get_info functions gives for `object`.
#define DEVBIN_HSA_INFO(T, api, function, object, attribute) \
  [&] {                                                      \
    T value{};                                               \
    DEVBIN_CALL(api, function, object, attribute, &value);   \
    return value;                                            \
  }()

}  // namespace devbin
