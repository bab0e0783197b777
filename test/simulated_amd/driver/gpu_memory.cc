#include "test/simulated_amd/driver/gpu_memory.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <span>

#include "test/simulated_amd/driver/machine.h"

namespace simulated_amd {
namespace {

template <typename Args>
std::span<const uint32_t> gpu_ids_of(const Args& args) {
  return {reinterpret_cast<const uint32_t*>(args.device_ids_array_ptr), args.n_devices};
}

}  // namespace

void GpuMemory::allocate(kfd_ioctl_alloc_memory_of_gpu_args& args) {
  const std::lock_guard lock(mutex_);
  args.handle = ++last_handle_;
  const bool is_pinned = (args.flags & KFD_IOC_ALLOC_MEM_FLAGS_USERPTR) != 0;
  allocations_[args.handle] = {.address = args.va_addr,
                               .cpu_address = is_pinned ? args.mmap_offset : args.va_addr,
                               .size = args.size,
                               .file_offset = next_file_offset_,
                               .is_vram = (args.flags & KFD_IOC_ALLOC_MEM_FLAGS_VRAM) != 0};
  if (!is_pinned) args.mmap_offset = next_file_offset_;
  next_file_offset_ += (args.size + 0xffff) & ~uint64_t{0xffff};
}

void GpuMemory::free(const kfd_ioctl_free_memory_of_gpu_args& args) {
  const std::lock_guard lock(mutex_);
  const Allocation& allocation = allocations_.at(args.handle);
  fallocate(device_file_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
            static_cast<off_t>(allocation.file_offset), static_cast<off_t>(allocation.size));
  allocations_.erase(args.handle);
}

void GpuMemory::map(kfd_ioctl_map_memory_to_gpu_args& args) {
  const std::lock_guard lock(mutex_);
  Allocation& allocation = allocations_.at(args.handle);
  // ROCr only reserves the addresses of memory that the CPU is not meant to touch.
  if (allocation.is_vram) {
    mprotect(reinterpret_cast<void*>(allocation.address), allocation.size, PROT_READ | PROT_WRITE);
  }
  for (const uint32_t gpu_id : gpu_ids_of(args)) allocation.gpu_ids.insert(gpu_id);
  args.n_success = args.n_devices;
}

void GpuMemory::unmap(kfd_ioctl_unmap_memory_from_gpu_args& args) {
  const std::lock_guard lock(mutex_);
  for (const uint32_t gpu_id : gpu_ids_of(args)) allocations_.at(args.handle).gpu_ids.erase(gpu_id);
  args.n_success = args.n_devices;
}

std::optional<Allocation> GpuMemory::find(uint32_t gpu_id, uint64_t address) {
  const std::lock_guard lock(mutex_);
  for (const auto& [handle, allocation] : allocations_) {
    if (address - allocation.address < allocation.size && allocation.gpu_ids.contains(gpu_id)) {
      return allocation;
    }
  }
  return std::nullopt;
}

void* GpuMemory::translate(uint32_t gpu_id, uint64_t address) {
  const std::optional<Allocation> allocation = find(gpu_id, address);
  if (!allocation) give_up("a copy touches memory that its GPU cannot reach");
  return reinterpret_cast<void*>(allocation->cpu_address + (address - allocation->address));
}

}  // namespace simulated_amd
