__device__ int callee() { return 42; }
