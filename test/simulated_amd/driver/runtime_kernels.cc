#include "test/simulated_amd/driver/runtime_kernels.h"

#include <algorithm>
#include <cstring>

#include "test/simulated_amd/driver/machine.h"

namespace simulated_amd {
namespace {

void copy_bytes(uint64_t to, uint64_t from, uint64_t size) {
  std::memmove(reinterpret_cast<void*>(to), reinterpret_cast<const void*>(from), size);
}

}  // namespace

// Each takes the starts of its phases and then the end. A copy takes them in pairs of source and
// destination: four phases where they are aligned alike, else two. A fill has two, then its value.
void run_rocr_kernel(const hsa_kernel_dispatch_packet_t& packet) {
  const auto* args = static_cast<const uint64_t*>(packet.kernarg_address);
  const uint32_t resources = reinterpret_cast<const uint32_t*>(packet.kernel_object)[12];
  const bool is_aligned_copy = (resources >> 6 & 15) == 3;  // No other has 32 scalar registers.
  const bool is_fill = args[3] >> 32 == packet.grid_size_x;
  if (is_aligned_copy) {
    copy_bytes(args[1], args[0], args[8] - args[0]);
  } else if (is_fill) {
    std::fill(reinterpret_cast<uint32_t*>(args[0]), reinterpret_cast<uint32_t*>(args[2]),
              static_cast<uint32_t>(args[3]));
  } else {
    copy_bytes(args[1], args[0], args[4] - args[0]);
  }
}

bool run_hip_kernel(const KernelMetadata& kernel, const hsa_kernel_dispatch_packet_t& packet) {
  if (!kernel.name.starts_with("__amd_rocclr_")) return false;
  std::string t;
  for (auto& a : kernel.arguments) {
    if (a.is_hidden()) continue;
    uint64_t v = 0;
    memcpy(&v, (char*)packet.kernarg_address + a.offset, std::min(8u, a.size));
    t += " " + std::to_string(a.size) + ":" + std::to_string(v);
  }
  give_up("no stand-in for HIP's kernel " + kernel.name + t);
}

}  // namespace simulated_amd
