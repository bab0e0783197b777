#include "common_hip.h"

// The simulator runs no GPU code, so this variable shows which image a GPU has loaded.
#ifdef __gfx90a__
__attribute__((device)) int processor = 910;
#else
__attribute__((device)) int processor = 1100;
#endif

KERNEL void triple(int* out, int value) { *out = 3 * value; }

EXPORT int set_device(int device) { return hipSetDevice(device); }

EXPORT int chevrons() {
  return result_of([](int* out) { return triple<<<1, 1>>>(out, 2), hipGetLastError(); });
}

EXPORT int launch() {
  return result_of([](int* out) {
    int value = 3;
    void* arguments[] = {static_cast<void*>(&out), &value};
    return hipLaunchKernel(reinterpret_cast<void*>(triple), 1, 1, arguments, 0, nullptr);
  });
}

EXPORT int read_variable() {
  int value = 0;
  const int error = hipMemcpyFromSymbol(&value, &processor, sizeof value, 0, kDeviceToHost);
  return error != 0 ? -error : value;
}
