#include <devbin/kernel.h>

DEVBIN_KERNEL void second(int* out) { *out = 2; }
