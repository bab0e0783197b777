#include "test/simulated_amd/driver/dispatch.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "test/simulated_amd/driver/host_stand_in.h"

namespace simulated_amd {
namespace {

constexpr uint32_t kGroupSegmentBytes = 64 * 1024;
constexpr uint32_t kMaxBlockThreads = 1024;

QueueError report(QueueError error, const std::string& cause) {
  std::fprintf(stderr, "simulated AMD driver: %s\n", cause.c_str());
  return error;
}

void copy_on_gpu(GpuMemory& memory, uint32_t gpu_id, uint64_t to, uint64_t from, uint64_t size) {
  std::memmove(memory.translate(gpu_id, to), memory.translate(gpu_id, from), size);
}

/// ROCr's copy and fill kernels are bare machine code in system memory, with no name. Each takes
/// the starts of its phases, then the end. A copy takes them as pairs of source and destination:
/// four phases where both are aligned alike, else two. A fill has two, then its value and its grid.
void run_rocr_kernel(GpuMemory& memory, uint32_t gpu_id,
                     const hsa_kernel_dispatch_packet_t& packet) {
  const auto* args = static_cast<const uint64_t*>(packet.kernarg_address);
  const uint32_t resources = reinterpret_cast<const uint32_t*>(packet.kernel_object)[12];
  const bool is_aligned_copy = (resources >> 6 & 15) == 3;  // No other has 32 scalar registers.
  if (!is_aligned_copy && args[3] >> 32 == packet.grid_size_x) {
    std::fill_n(static_cast<uint32_t*>(memory.translate(gpu_id, args[0])), (args[2] - args[0]) / 4,
                static_cast<uint32_t>(args[3]));
  } else {
    copy_on_gpu(memory, gpu_id, args[1], args[0], args[is_aligned_copy ? 8 : 4] - args[0]);
  }
}

QueueError check_packet(const KernelMetadata& kernel, const hsa_kernel_dispatch_packet_t& packet) {
  const uint32_t dimensions = packet.setup & 3;
  const uint64_t threads =
      uint64_t{packet.workgroup_size_x} * packet.workgroup_size_y * packet.workgroup_size_z;
  if (dimensions == 0 || threads == 0 || (dimensions < 2 && packet.grid_size_y != 1) ||
      (dimensions < 3 && packet.grid_size_z != 1)) {
    return report(QueueError::kBadDimensions, "wrong dimensions for " + kernel.name);
  }
  if (threads > kMaxBlockThreads) {
    return report(QueueError::kBlockTooLarge, "too large a block for " + kernel.name);
  }
  if (packet.group_segment_size < kernel.static_shared_bytes ||
      packet.group_segment_size > kGroupSegmentBytes) {
    return report(QueueError::kBadGroupSegment, "wrong group segment size for " + kernel.name);
  }
  // Frames of unknown number need more than the fixed size. HIP gives 1 KiB.
  if (packet.private_segment_size < kernel.private_bytes ||
      (kernel.has_dynamic_stack && packet.private_segment_size < 1024)) {
    return report(QueueError::kMemoryViolation, "the stack of " + kernel.name + " overflows");
  }
  return QueueError::kNone;
}

/// What the packet and its queue say a hidden argument must be, where no stand-in would notice.
std::optional<uint64_t> implied_value(const std::string& kind, const KernelMetadata& kernel,
                                      const amd_queue_t& queue,
                                      const hsa_kernel_dispatch_packet_t& packet) {
  if (kind.starts_with("hidden_remainder") || kind.starts_with("hidden_global_offset")) return 0;
  if (kind == "hidden_grid_dims") return packet.setup & 3;
  if (kind == "hidden_queue_ptr") return reinterpret_cast<uint64_t>(&queue);
  if (kind == "hidden_dynamic_lds_size") {
    return packet.group_segment_size - kernel.static_shared_bytes;
  }
  return std::nullopt;
}

QueueError check_hidden_arguments(const KernelMetadata& kernel, const amd_queue_t& queue,
                                  const hsa_kernel_dispatch_packet_t& packet) {
  for (const Argument& argument : kernel.arguments) {
    const std::optional<uint64_t> implied = implied_value(argument.kind, kernel, queue, packet);
    if (implied && *implied != argument.read(packet.kernarg_address)) {
      return report(QueueError::kBadPacket, "wrong " + argument.kind + " for " + kernel.name);
    }
  }
  return QueueError::kNone;
}

/// Leaves the argument block as a launcher would that knew nothing of hidden arguments.
void erase_hidden_arguments(const KernelMetadata& kernel, void* block) {
  for (const Argument& argument : kernel.arguments) {
    if (argument.is_hidden()) {
      std::memset(static_cast<std::byte*>(block) + argument.offset, 0, argument.size);
    }
  }
}

}  // namespace

QueueError run_dispatch(GpuMemory& memory, uint32_t gpu_id, const amd_queue_t& queue,
                        const hsa_kernel_dispatch_packet_t& packet) {
  const std::optional<Allocation> code = memory.find(gpu_id, packet.kernel_object);
  if (!code) return report(QueueError::kBadCode, "the kernel is not loaded on this GPU");
  if (!code->is_vram) {
    run_rocr_kernel(memory, gpu_id, packet);
    return QueueError::kNone;
  }

  const std::optional<LoadedKernel> kernel =
      find_loaded_kernel(packet.kernel_object, code->address);
  if (!kernel) return report(QueueError::kBadCode, "no kernel descriptor at the packet's address");
  const KernelMetadata& metadata = *kernel->metadata;
  if (!metadata.arguments.empty() &&
      !memory.find(gpu_id, reinterpret_cast<uint64_t>(packet.kernarg_address))) {
    return report(QueueError::kMemoryViolation, "the GPU cannot reach the kernel's arguments");
  }
  for (const QueueError error :
       {check_packet(metadata, packet), check_hidden_arguments(metadata, queue, packet)}) {
    if (error != QueueError::kNone) return error;
  }
  if (metadata.name == "__amd_rocclr_copyBuffer") {  // HIP's own: source, destination, bytes.
    const auto* args = static_cast<const uint64_t*>(packet.kernarg_address);
    copy_on_gpu(memory, gpu_id, args[1], args[0], args[2]);
    return QueueError::kNone;
  }
  if (std::getenv("SIMULATED_AMD_ERASE_HIDDEN") != nullptr) {
    erase_hidden_arguments(metadata, packet.kernarg_address);
  }
  if (run_host_stand_in(*kernel, packet)) return QueueError::kNone;
  return report(QueueError::kBadCode, "no host image was found for kernel " + metadata.name);
}

}  // namespace simulated_amd
