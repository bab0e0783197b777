#include <devbin/kernel.h>

#include "scale.h"

DEVBIN_KERNEL void answer(int* out) { *out = TILE * SCALE; }
