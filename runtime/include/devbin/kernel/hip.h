// What HIP's device code has beyond CUDA's, for NVIDIA GPUs and the CPU. It follows nvcc's own
// headers, or cuda.h.
#ifndef DEVBIN_KERNEL_HIP_H_
#define DEVBIN_KERNEL_HIP_H_
#pragma GCC system_header

#include <assert.h>
#include <devbin/kernel.h>
#include <stdio.h>

#define __HIPCC__ 1
#define __HIP_DEVICE_COMPILE__ 1
#ifdef __NVCC__
#define __HIP_PLATFORM_NVIDIA__ 1
#endif

#define hipThreadIdx_x threadIdx.x
#define hipThreadIdx_y threadIdx.y
#define hipThreadIdx_z threadIdx.z
#define hipBlockIdx_x blockIdx.x
#define hipBlockIdx_y blockIdx.y
#define hipBlockIdx_z blockIdx.z
#define hipBlockDim_x blockDim.x
#define hipBlockDim_y blockDim.y
#define hipBlockDim_z blockDim.z
#define hipGridDim_x gridDim.x
#define hipGridDim_y gridDim.y
#define hipGridDim_z gridDim.z
#define HIP_DYNAMIC_SHARED(T, name) extern __shared__ T name[];
#define unsafeAtomicAdd atomicAdd
#define __lane_id devbin_lane_id

// The mask for the functions that take none. On AMD they work among the lanes that are present.
// Here all lanes must make the same call, which the CPU can check.
DEVBIN_INLINE_ unsigned long long devbin_whole_warp_(int line) {
#ifdef __NVCC__
  (void)line;
  return 0xffffffff;
#else
  uint64_t active;
  const uint64_t* lines = devbin_exchange_(~0ull, line, &active);
  for (; active != 0; active &= active - 1) {
    if (lines[devbin_ctz64(active)] != (uint64_t)line)
      devbin_fail_("calls another warp function than the rest of its warp; use the _sync forms");
  }
  return ~0ull;
#endif
}
#define __shfl(...) __shfl_sync(devbin_whole_warp_(__LINE__), __VA_ARGS__)
#define __shfl_up(...) __shfl_up_sync(devbin_whole_warp_(__LINE__), __VA_ARGS__)
#define __shfl_down(...) __shfl_down_sync(devbin_whole_warp_(__LINE__), __VA_ARGS__)
#define __shfl_xor(...) __shfl_xor_sync(devbin_whole_warp_(__LINE__), __VA_ARGS__)
#define __any(condition) __any_sync(devbin_whole_warp_(__LINE__), condition)
#define __all(condition) __all_sync(devbin_whole_warp_(__LINE__), condition)
#define __ballot(condition) \
  ((unsigned long long)__ballot_sync(devbin_whole_warp_(__LINE__), condition))

// HIP's vectors have arithmetic, with each other and with a scalar.
#define DEVBIN_EACH_2_(each, op) each(x, op), each(y, op)
#define DEVBIN_EACH_3_(each, op) DEVBIN_EACH_2_(each, op), each(z, op)
#define DEVBIN_EACH_4_(each, op) DEVBIN_EACH_3_(each, op), each(w, op)
#define DEVBIN_WITH_VECTOR_(field, op) a.field op b.field
#define DEVBIN_WITH_SCALAR_(field, op) a.field op b
#define DEVBIN_FROM_SCALAR_(field, op) a op b.field
// They are templates so that a source's own operators are preferred.
#define DEVBIN_OPERATOR_ \
  template <int = 0>     \
  static inline __host__ __device__
#define DEVBIN_VECTOR_OPERATOR_(V, n, op)                                 \
  DEVBIN_OPERATOR_ V operator op(V a, V b) {                              \
    return {DEVBIN_EACH_##n##_(DEVBIN_WITH_VECTOR_, op)};                 \
  }                                                                       \
  DEVBIN_OPERATOR_ V operator op(V a, decltype(V::x) b) {                 \
    return {DEVBIN_EACH_##n##_(DEVBIN_WITH_SCALAR_, op)};                 \
  }                                                                       \
  DEVBIN_OPERATOR_ V operator op(decltype(V::x) a, V b) {                 \
    return {DEVBIN_EACH_##n##_(DEVBIN_FROM_SCALAR_, op)};                 \
  }                                                                       \
  DEVBIN_OPERATOR_ V& operator op## = (V & a, V b) { return a = a op b; } \
  DEVBIN_OPERATOR_ V& operator op## = (V & a, decltype(V::x) b) { return a = a op b; }
#define DEVBIN_VECTOR_OPERATORS_(V, n) \
  DEVBIN_VECTOR_OPERATOR_(V, n, +)     \
  DEVBIN_VECTOR_OPERATOR_(V, n, -)     \
  DEVBIN_VECTOR_OPERATOR_(V, n, *)     \
  DEVBIN_VECTOR_OPERATOR_(V, n, /)     \
  DEVBIN_OPERATOR_ V operator-(V a) { return a * (decltype(V::x))-1; }
#define DEVBIN_VECTOR_FAMILY_(name)    \
  DEVBIN_VECTOR_OPERATORS_(name##2, 2) \
  DEVBIN_VECTOR_OPERATORS_(name##3, 3) DEVBIN_VECTOR_OPERATORS_(name##4, 4)
DEVBIN_VECTOR_FAMILY_(int)
DEVBIN_VECTOR_FAMILY_(uint)
DEVBIN_VECTOR_FAMILY_(float)
DEVBIN_VECTOR_OPERATORS_(double2, 2)
DEVBIN_VECTOR_OPERATORS_(double3, 3)

#define __hip_bfloat16 __nv_bfloat16
#define __hip_bfloat162 __nv_bfloat162
#define hipComplex cuComplex
#define hipFloatComplex cuFloatComplex
#define hipDoubleComplex cuDoubleComplex
#define make_hipComplex make_cuComplex
#define make_hipFloatComplex make_cuFloatComplex
#define make_hipDoubleComplex make_cuDoubleComplex
#define hipCreal cuCreal
#define hipCrealf cuCrealf
#define hipCimag cuCimag
#define hipCimagf cuCimagf
#define hipConj cuConj
#define hipConjf cuConjf
#define hipCadd cuCadd
#define hipCaddf cuCaddf
#define hipCsub cuCsub
#define hipCsubf cuCsubf
#define hipCmul cuCmul
#define hipCmulf cuCmulf
#define hipCdiv cuCdiv
#define hipCdivf cuCdivf
#define hipCabs cuCabs
#define hipCabsf cuCabsf
#define hipCfma cuCfma
#define hipCfmaf cuCfmaf

#endif  // DEVBIN_KERNEL_HIP_H_
