__device__ int callee();

extern "C" __global__ void answer(int* out) { *out = callee(); }
