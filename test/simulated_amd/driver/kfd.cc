#include "test/simulated_amd/driver/kfd.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <ctime>

#include "test/simulated_amd/driver/command_processor.h"
#include "test/simulated_amd/driver/machine.h"

namespace simulated_amd {
namespace {

std::atomic<ino_t> device_inode = 0;

/// One sparse file backs every device file, so that ROCr's own calls of mmap just work.
int create_device_file() {
  const int file = memfd_create("simulated-kfd", MFD_CLOEXEC);
  struct stat status{};
  if (ftruncate(file, off_t{1} << 44) != 0 || fstat(file, &status) != 0) give_up("no memfd");
  device_inode = status.st_ino;
  return file;
}

struct Driver {
  int file = create_device_file();
  GpuMemory memory{file};
  Events events;
  CommandProcessor processor{file, memory, events};
  std::atomic<int> xnack = 0;
};

Driver& driver() {
  static Driver& instance = *new Driver;
  return instance;
}

void describe_apertures(kfd_ioctl_get_process_apertures_new_args& args) {
  constexpr uint64_t kShared = uint64_t{1} << 48;
  constexpr uint64_t kScratch = uint64_t{2} << 48;
  args.num_of_nodes = gpu_count();
  auto* apertures =
      reinterpret_cast<kfd_process_device_apertures*>(args.kfd_process_device_apertures_ptr);
  for (uint32_t gpu = 0; apertures != nullptr && gpu < args.num_of_nodes; ++gpu) {
    apertures[gpu] = {.lds_base = kShared,
                      .lds_limit = kShared + UINT32_MAX,
                      .scratch_base = kScratch,
                      .scratch_limit = kScratch + UINT32_MAX,
                      .gpuvm_base = 0x10000,
                      .gpuvm_limit = (uint64_t{1} << 47) - 1,
                      .gpu_id = kFirstGpuId + gpu};
  }
}

void read_clocks(kfd_ioctl_get_clock_counters_args& args) {
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  args.system_clock_freq = 1'000'000'000;
  args.gpu_clock_counter = args.cpu_clock_counter = args.system_clock_counter =
      now.tv_sec * args.system_clock_freq + now.tv_nsec;
}

void set_xnack(kfd_ioctl_set_xnack_mode_args& args) {
  if (args.xnack_enabled >= 0) driver().xnack = args.xnack_enabled;
  args.xnack_enabled = driver().xnack;
}

/// Converts to the structure that the request's handler takes.
struct RequestArgs {
  void* address;

  template <typename Args>
  operator Args&() const {
    return *static_cast<Args*>(address);
  }
  /// The requests for one queue or event all begin with its id.
  uint32_t id() const { return *static_cast<uint32_t*>(address); }
};

}  // namespace

int open_device_file() { return fcntl(driver().file, F_DUPFD_CLOEXEC, 3); }

bool is_device_file(int descriptor) {
  struct stat status{};
  return device_inode != 0 && fstat(descriptor, &status) == 0 && status.st_ino == device_inode;
}

// By number alone: the size in a request's code grows from one release to the next.
bool handle_kfd_request(unsigned long request, void* address) {
  const RequestArgs args{address};
  switch (_IOC_NR(request)) {
    case _IOC_NR(AMDKFD_IOC_GET_VERSION):
      *static_cast<kfd_ioctl_get_version_args*>(address) = {1, 14};
      return true;
    case _IOC_NR(AMDKFD_IOC_GET_PROCESS_APERTURES_NEW):
      describe_apertures(args);
      return true;
    case _IOC_NR(AMDKFD_IOC_GET_CLOCK_COUNTERS):
      read_clocks(args);
      return true;
    case _IOC_NR(AMDKFD_IOC_SET_XNACK_MODE):
      set_xnack(args);
      return true;
    case _IOC_NR(AMDKFD_IOC_AVAILABLE_MEMORY):
      static_cast<kfd_ioctl_get_available_memory_args*>(address)->available = uint64_t{1} << 32;
      return true;

    case _IOC_NR(AMDKFD_IOC_ALLOC_MEMORY_OF_GPU):
      driver().memory.allocate(args);
      return true;
    case _IOC_NR(AMDKFD_IOC_FREE_MEMORY_OF_GPU):
      driver().memory.free(args);
      return true;
    case _IOC_NR(AMDKFD_IOC_MAP_MEMORY_TO_GPU):
      driver().memory.map(args);
      return true;
    case _IOC_NR(AMDKFD_IOC_UNMAP_MEMORY_FROM_GPU):
      driver().memory.unmap(args);
      return true;

    case _IOC_NR(AMDKFD_IOC_CREATE_EVENT):
      return driver().events.create(args);
    case _IOC_NR(AMDKFD_IOC_DESTROY_EVENT):
      driver().events.destroy(args.id());
      return true;
    case _IOC_NR(AMDKFD_IOC_SET_EVENT):
      driver().events.set(args.id());
      return true;
    case _IOC_NR(AMDKFD_IOC_RESET_EVENT):
      driver().events.reset(args.id());
      return true;
    case _IOC_NR(AMDKFD_IOC_WAIT_EVENTS):
      driver().events.wait(args);
      return true;

    case _IOC_NR(AMDKFD_IOC_CREATE_QUEUE):
      return driver().processor.create_queue(args);
    case _IOC_NR(AMDKFD_IOC_DESTROY_QUEUE):
      driver().processor.destroy_queue(args.id());
      return true;

    // Settings for hardware that is not there.
    case _IOC_NR(AMDKFD_IOC_ACQUIRE_VM):
    case _IOC_NR(AMDKFD_IOC_GET_TILE_CONFIG):
    case _IOC_NR(AMDKFD_IOC_SET_CU_MASK):
    case _IOC_NR(AMDKFD_IOC_SET_MEMORY_POLICY):
    case _IOC_NR(AMDKFD_IOC_SET_SCRATCH_BACKING_VA):
    case _IOC_NR(AMDKFD_IOC_SET_TRAP_HANDLER):
    case _IOC_NR(AMDKFD_IOC_SVM):
    case _IOC_NR(AMDKFD_IOC_UPDATE_QUEUE):
      return true;
    default:
      return false;
  }
}

}  // namespace simulated_amd
