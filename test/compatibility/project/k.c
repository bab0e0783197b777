#include <devbin/kernel.h>

#include "scale.h"

#ifdef TILE
#include "bias.h"
#else
#define TILE 1
#define TILE_BIAS 0
#endif

#ifdef GENERATED
#include <config.h>
#else
#define CONFIGURED 0
#endif

DEVBIN_KERNEL void answer(int* out) { *out = SCALE * TILE + TILE_BIAS + CONFIGURED; }
