// Compiles only while runtime/hsa/hsa_api.h agrees with AMD's headers.
#include <hsa/amd_hsa_queue.h>
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>

#include "runtime/hsa/hsa_api.h"
#include "test/simulated_amd/same_abi.h"

namespace devbin {

DEVBIN_HSA_CONSTANTS(ASSERT_SAME_CONSTANT)

#define ASSERT_SAME_FUNCTION(name, ...) \
  static_assert(same_abi<decltype(HsaApi::name), decltype(&::name)>());
DEVBIN_HSA_FUNCTIONS(ASSERT_SAME_FUNCTION)

using Packet = hsa_kernel_dispatch_packet_t;
static_assert(sizeof(HsaDispatchPacket) == sizeof(Packet));
static_assert(offsetof(Packet, header) == 0 && offsetof(Packet, setup) == 2);
static_assert(HSA_PACKET_HEADER_TYPE == 0 && HSA_KERNEL_DISPATCH_PACKET_SETUP_DIMENSIONS == 0);
ASSERT_SAME_PLACE(HsaDispatchPacket, workgroup_size, Packet, workgroup_size_x);
ASSERT_SAME_PLACE(HsaDispatchPacket, grid_size, Packet, grid_size_x);
ASSERT_SAME_FIELD(HsaDispatchPacket, Packet, reserved0);
ASSERT_SAME_FIELD(HsaDispatchPacket, Packet, private_segment_size);
ASSERT_SAME_FIELD(HsaDispatchPacket, Packet, group_segment_size);
ASSERT_SAME_FIELD(HsaDispatchPacket, Packet, kernel_object);
ASSERT_SAME_FIELD(HsaDispatchPacket, Packet, kernarg_address);
ASSERT_SAME_FIELD(HsaDispatchPacket, Packet, reserved2);
ASSERT_SAME_FIELD(HsaDispatchPacket, Packet, completion_signal);

ASSERT_SAME_PLACE(HsaQueue, base_address, hsa_queue_t, base_address);
ASSERT_SAME_FIELD(HsaQueue, hsa_queue_t, doorbell_signal);
ASSERT_SAME_FIELD(HsaQueue, hsa_queue_t, size);
ASSERT_SAME_FIELD(HsaQueue, hsa_queue_t, id);
ASSERT_SAME_FIELD(HsaQueue, amd_queue_t, group_segment_aperture_base_hi);
ASSERT_SAME_FIELD(HsaQueue, amd_queue_t, private_segment_aperture_base_hi);

}  // namespace devbin
