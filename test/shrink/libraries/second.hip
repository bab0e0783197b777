#include "common_hip.h"

KERNEL void write_nine(int* out) { *out = 9; }

EXPORT int second_unit() {
  return result_of([](int* out) { return write_nine<<<1, 1>>>(out), hipGetLastError(); });
}

#ifdef WITH_MANAGED_VARIABLE
__attribute__((device, managed)) int managed_total = 40;

EXPORT int managed() { return managed_total += 2; }
#endif
