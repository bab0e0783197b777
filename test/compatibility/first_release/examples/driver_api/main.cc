// Only load_module() knows of devbin. Before, it handed the driver a fatbin from bin2c.
#include <cuda.h>
#include <devbin/devbin.h>
#include <dlfcn.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "kernels.h"

// The program opens the driver itself, so that it links on a machine that has none. cuda.h renames
// some functions by macro (cuMemAlloc_v2), hence the second step before the name is quoted.
#define QUOTED(name) #name
#define CUDA(function, ...) call<decltype(function)>(QUOTED(function), __VA_ARGS__)

namespace {

[[noreturn]] void stop(const std::string& reason) {
  std::fprintf(stderr, "%s\n", reason.c_str());
  std::exit(EXIT_FAILURE);
}

template <typename Function, typename... Arguments>
void call(const char* name, Arguments... arguments) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
  void* function = driver ? dlsym(driver, name) : nullptr;
  if (!function) stop(std::string("no CUDA driver has ") + name);
  const CUresult result = reinterpret_cast<Function*>(function)(arguments...);
  if (result != CUDA_SUCCESS) stop(std::string(name) + " returned " + std::to_string(result));
}

CUmodule load_module(CUdevice device) {
  int major = 0, minor = 0, version = 0;
  CUDA(cuDeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
  CUDA(cuDeviceGetAttribute, &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
  CUDA(cuDriverGetVersion, &version);
  const std::string model = "sm_" + std::to_string(major * 10 + minor);
  const std::string driver =
      std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);

  devbin_image* image = nullptr;
  const void* bytes = nullptr;
  if (devbin_pack_select(kernels_pack(), "kernels", model.c_str(), driver.c_str(), &image) ||
      devbin_image_data(image, &bytes)) {
    stop(devbin_last_error());
  }
  std::printf("%s takes the %s image\n", model.c_str(), devbin_image_get_info(image)->target);
  CUmodule module = nullptr;
  CUDA(cuModuleLoadData, &module, bytes);
  devbin_image_release(image);
  return module;
}

}  // namespace

int main() {
  CUdevice device = 0;
  CUcontext context = nullptr;
  CUDA(cuInit, 0);
  CUDA(cuDeviceGet, &device, 0);
  CUDA(cuDevicePrimaryCtxRetain, &context, device);
  CUDA(cuCtxPushCurrent, context);

  CUfunction squares = nullptr;
  CUDA(cuModuleGetFunction, &squares, load_module(device), "squares");

  std::array<unsigned, 64> values{};
  CUdeviceptr on_device = 0;
  CUDA(cuMemAlloc, &on_device, sizeof values);
  void* arguments[] = {&on_device};
  CUDA(cuLaunchKernel, squares, 1, 1, 1, values.size(), 1, 1, 0, nullptr, arguments, nullptr);
  CUDA(cuMemcpyDtoH, values.data(), on_device, sizeof values);

  size_t right = 0;
  for (size_t i = 0; i < values.size(); ++i) right += values[i] == i * i;
  std::printf("%zu of %zu right\n", right, values.size());
  return right == values.size() ? EXIT_SUCCESS : EXIT_FAILURE;
}
