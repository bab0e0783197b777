__global__ void square(const float* x, float* out, long count) {
  const long i = static_cast<long>(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i < count) out[i] = x[i] * x[i];
}
