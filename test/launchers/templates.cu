// C++ kernels that nvcc and clang's HIP both compile. Nothing here instantiates the templates.
#ifdef __HIP__
#include <hip/hip_runtime.h>
#endif

#include "params.h"

namespace lib {

__device__ int table[4];

template <typename T, int kFactor>
__global__ void scale(T* values) {
  values[0] *= kFactor;
}

template <Mode kMode>
__global__ void update(int* values, int by) {
  values[0] = kMode == Mode::kAdd ? values[0] + by : by;
}

__global__ void fill(int* values) { values[0] = 7 + table[0]; }
__global__ void fill(float* values) { values[0] = 0.5F; }

}  // namespace lib
