// GPU memory is the process's own, at the same addresses. What is kept here is which GPU may see
// it.
#pragma once

#include <linux/kfd_ioctl.h>

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <set>

namespace simulated_amd {

/// The doorbells of all GPUs are at the start of the device file, before any memory.
inline constexpr uint64_t kDoorbellBytes = 0x2000;

struct Allocation {
  uint64_t address = 0;
  uint64_t cpu_address = 0;  ///< The same, but for pinned memory, which a GPU sees elsewhere.
  uint64_t size = 0;
  uint64_t file_offset = 0;
  bool is_vram = false;
  std::set<uint32_t> gpu_ids;
};

class GpuMemory {
 public:
  explicit GpuMemory(int device_file) : device_file_(device_file) {}

  void allocate(kfd_ioctl_alloc_memory_of_gpu_args& args);
  void free(const kfd_ioctl_free_memory_of_gpu_args& args);
  void map(kfd_ioctl_map_memory_to_gpu_args& args);
  void unmap(kfd_ioctl_unmap_memory_from_gpu_args& args);

  /// The allocation around `address`, if the GPU can reach it.
  std::optional<Allocation> find(uint32_t gpu_id, uint64_t address);
  /// Gives up where the GPU cannot reach `address`.
  void* translate(uint32_t gpu_id, uint64_t address);

 private:
  int device_file_;
  std::mutex mutex_;
  std::map<uint64_t, Allocation> allocations_;  ///< By handle.
  uint64_t last_handle_ = 0;
  uint64_t next_file_offset_ = kDoorbellBytes;
};

}  // namespace simulated_amd
