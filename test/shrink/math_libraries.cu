// Prints a hash of what cuRAND and cuBLAS compute.
#include <cublas_v2.h>
#include <curand.h>

#include <cstdio>
#include <cstdlib>
#include <functional>
#include <string_view>

void check(int status) {
  if (status != 0) std::exit(1);
}

void print_hash(const float* values, size_t count) {
  check(cudaDeviceSynchronize());
  const std::string_view bytes(reinterpret_cast<const char*>(values), count * sizeof(float));
  std::printf("%zx\n", std::hash<std::string_view>()(bytes));
}

int main() {
  constexpr int kSide = 256;
  constexpr int kCount = kSide * kSide;
  float* x = nullptr;
  check(cudaMallocManaged(&x, size_t{2} * kCount * sizeof(float)));
  float* y = x + kCount;
  for (const curandRngType_t kind :
       {CURAND_RNG_PSEUDO_XORWOW, CURAND_RNG_PSEUDO_MRG32K3A, CURAND_RNG_PSEUDO_MTGP32,
        CURAND_RNG_PSEUDO_PHILOX4_32_10, CURAND_RNG_QUASI_SOBOL32}) {
    curandGenerator_t generator = nullptr;
    check(curandCreateGenerator(&generator, kind));
    check(curandGenerateNormal(generator, x, kCount, 0, 1));
    print_hash(x, kCount);
  }
  cublasHandle_t blas = nullptr;
  check(cublasCreate(&blas));
  const float one = 1;
  const float zero = 0;
  check(cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_T, kSide, kSide, kSide, &one, x, kSide, x, kSide,
                    &zero, y, kSide));
  check(cublasSaxpy(blas, kCount, &one, x, 1, y, 1));
  check(
      cublasSsymv(blas, CUBLAS_FILL_MODE_LOWER, kSide, &one, y, kSide, x, 1, &zero, x + kSide, 1));
  check(cublasSscal(blas, kCount, &one, y, 1));
  print_hash(x, size_t{2} * kCount);
}
