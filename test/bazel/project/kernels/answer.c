#include <devbin/kernel.h>

#include "offset.h"
#include "tile.h"

DEVBIN_KERNEL void answer(int* out) { *out = TILE * WIDTH + OFFSET; }
