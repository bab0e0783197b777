// The functions of libc and libdrm through which ROCr reaches the kernel driver. LD_PRELOAD puts
// these in front of them; anything that is not about an AMD GPU passes through.
#undef _FORTIFY_SOURCE  // It would define open() inline.

#include <dirent.h>
#include <dlfcn.h>
#include <drm/amdgpu.h>
#include <fcntl.h>
#include <linux/kfd_ioctl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <string_view>

#include "test/simulated_amd/driver/kfd.h"
#include "test/simulated_amd/driver/machine.h"

struct amdgpu_device {
  uint32_t gpu;
  std::string product = simulated_amd::read_gpu_file(gpu, "product");
};

namespace simulated_amd {
namespace {

#define NEXT(function) reinterpret_cast<decltype(&(function))>(dlsym(RTLD_NEXT, #function))

constexpr std::string_view kTopology = "/sys/devices/virtual/kfd/kfd/topology";
constexpr std::string_view kRenderNode = "/dev/dri/renderD";

/// ROCr initialises each render node right after it opens it.
thread_local int last_opened_minor = kFirstRenderMinor;

int open_render_node(int minor) {
  last_opened_minor = minor;
  return open_device_file();
}

std::string redirect(std::string_view path) {
  if (!path.starts_with(kTopology)) return std::string(path);
  return (machine_directory() / "topology").string().append(path.substr(kTopology.size()));
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

int open(const char* path, int flags, ...) {
  const std::string_view name = path;
  if (name == "/dev/kfd") return open_device_file();
  if (name.starts_with(kRenderNode)) return open_render_node(std::stoi(path + kRenderNode.size()));
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = va_arg(rest, mode_t);
  va_end(rest);
  return NEXT(open)(path, flags, mode);
}

FILE* fopen(const char* path, const char* mode) {
  return NEXT(fopen)(redirect(path).c_str(), mode);
}

DIR* opendir(const char* path) { return NEXT(opendir)(redirect(path).c_str()); }

int ioctl(int descriptor, unsigned long request, ...) noexcept {
  va_list rest;
  va_start(rest, request);
  void* args = va_arg(rest, void*);
  va_end(rest);
  if (_IOC_TYPE(request) != AMDKFD_IOCTL_BASE || !is_device_file(descriptor)) {
    return NEXT(ioctl)(descriptor, request, args);
  }
  if (handle_kfd_request(request, args)) return 0;
  errno = EINVAL;
  return -1;
}

int drmOpenRender(int minor) { return open_render_node(minor); }
int drmClose(int descriptor) { return close(descriptor); }
int drmCommandWriteRead(int, unsigned long, void*, unsigned long) { return -EINVAL; }

int amdgpu_device_initialize(int, uint32_t* major, uint32_t* minor, amdgpu_device** node) {
  *major = 3;
  *minor = 57;
  *node = new amdgpu_device{static_cast<uint32_t>(last_opened_minor - kFirstRenderMinor)};
  return 0;
}

int amdgpu_device_deinitialize(amdgpu_device* node) {
  delete node;
  return 0;
}

int amdgpu_device_get_fd(amdgpu_device*) { return open_device_file(); }

const char* amdgpu_get_marketing_name(amdgpu_device* node) { return node->product.c_str(); }

int amdgpu_query_gpu_info(amdgpu_device* node, amdgpu_gpu_info* info) {
  *info = {.family_id = static_cast<uint32_t>(std::stoul(read_gpu_file(node->gpu, "family")))};
  return 0;
}

}  // extern "C"
#pragma GCC visibility pop

}  // namespace simulated_amd
