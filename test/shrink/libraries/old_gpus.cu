// A unit that is compiled only for sm_75, so that --keep can leave it with no image.
#define UNIT 3
#include "common.cuh"

__global__ void write_five(int* out) { *out = 5; }

EXPORT int old_gpus_only() {
  return result_of([](int* out) { return write_five<<<1, 1>>>(out), 0; });
}
