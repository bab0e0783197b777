// CUDA's device-side language and library for AMD GPUs and the CPU, on top of <devbin/kernel.h>.
// devbin includes it before each C++ source that it builds for them. See docs/cuda-sources.md.
#ifndef DEVBIN_KERNEL_CUDA_H_
#define DEVBIN_KERNEL_CUDA_H_
#pragma GCC system_header

#ifdef __AMDGPU__
#include "cuda/clang_math.h"
#endif

#include <devbin/kernel.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <limits>
#include <type_traits>

#ifdef __AMDGPU__
#include "cuda/amdgpu.h"
#else
#include "cuda/host.h"
#endif

#include <assert.h>

#undef __managed__
#define __managed__ __device__
#define __grid_constant__
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_align__ __align__
#define __inline_hint__
#define __maxnreg__(count)
#define DEVBIN_METHOD_ inline DEVBIN_FN __attribute__((always_inline))

#include "cuda/atomics.h"
#include "cuda/conversions.h"
#include "cuda/intrinsics.h"
#include "cuda/vectors.h"
#include "cuda/warps.h"

// A source takes the branches that it takes under its own compiler. With no __CUDA_ARCH__, a kernel
// whose body depends on it would build, and do nothing.
#if defined(DEVBIN_HIP_SOURCE_)
#include "hip.h"
#else
#undef __HIPCC__
#undef __HIP_DEVICE_COMPILE__
#ifndef DEVBIN_CXX_SOURCE_
#define __CUDACC__ 1
#define __CUDACC_VER_MAJOR__ 12
#define __CUDACC_VER_MINOR__ 0
#define CUDA_VERSION 12000
#define CUDART_VERSION 12000
#ifndef __CUDA_ARCH__
#define __CUDA_ARCH__ 800
#endif
#endif
#endif

#endif  // DEVBIN_KERNEL_CUDA_H_
