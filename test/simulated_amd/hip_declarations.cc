// Compiles only while runtime/hip/hip_api.h agrees with AMD's headers.
#include "runtime/hip/hip_api.h"
#include "test/simulated_amd/same_abi.h"

// NOLINTBEGIN(bugprone-reserved-identifier)
#define __HIP_PLATFORM_AMD__
#define __HIP_DISABLE_CPP_FUNCTIONS__
// NOLINTEND(bugprone-reserved-identifier)
#include <hip/hip_runtime_api.h>

// A release declares only its own form of the properties; the other is checked with its headers.
#if HIP_VERSION_MAJOR >= 6
#undef hipGetDeviceProperties
using Properties = devbin::Hip6Properties;
hipError_t hipGetDeviceProperties(void*, int);
#else
using Properties = devbin::Hip5Properties;
hipError_t hipGetDevicePropertiesR0600(void*, int);
#endif

// Debian's HIP 5.2 lacks this function; it is checked with later headers.
#if HIP_VERSION_MAJOR == 5 && HIP_VERSION_MINOR <= 2
std::remove_pointer_t<decltype(devbin::HipApi::hipModuleLaunchCooperativeKernel)>
    hipModuleLaunchCooperativeKernel;
#endif

namespace devbin {

DEVBIN_HIP_CONSTANTS(ASSERT_SAME_CONSTANT)

#define ASSERT_SAME_FUNCTION(name, ...) \
  static_assert(same_abi<decltype(HipApi::name), decltype(&::name)>());
DEVBIN_HIP_FUNCTIONS(ASSERT_SAME_FUNCTION)

static_assert(sizeof(Properties) >= sizeof(hipDeviceProp_t));
static_assert(alignof(Properties) >= alignof(hipDeviceProp_t));
ASSERT_SAME_FIELD(Properties, hipDeviceProp_t, name);
ASSERT_SAME_FIELD(Properties, hipDeviceProp_t, gcnArchName);

static_assert(HIP_VERSION / 10'000'000 == HIP_VERSION_MAJOR);
static_assert(HIP_VERSION / 100'000 % 100 == HIP_VERSION_MINOR);

}  // namespace devbin
