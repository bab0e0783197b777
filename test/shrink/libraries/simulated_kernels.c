/* What the AMD simulator runs in place of the kernels of first.hip and second.hip. */
#include <devbin/kernel.h>

DEVBIN_KERNEL void triple(int* out, int value) { *out = 3 * value; }
DEVBIN_KERNEL void write_nine(int* out) { *out = 9; }
