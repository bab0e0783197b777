// The qualifiers and math functions for AMD GPUs, from the headers that are part of clang.
#pragma once
#pragma GCC system_header

#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __constant__ __attribute__((constant))

#include <limits.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmath>
#include <cstdlib>
#include <limits>
#include <type_traits>
#include <utility>

// CUDA lacks these, or has other overloads: clang's min(short, int) is a double. They are renamed
// here because the wrapper also includes <algorithm>, which must keep its names.
#define min devbin_clang_min_
#define max devbin_clang_max_
#define powi devbin_clang_powi_
#define powif devbin_clang_powif_
// clang-format off
#include <__clang_hip_libdevice_declares.h>
#include <__clang_hip_math.h>
#include <__clang_cuda_math_forward_declares.h>
#include <__clang_hip_cmath.h>
#include <__clang_cuda_complex_builtins.h>
// clang-format on
#undef min
#undef max
#undef powi
#undef powif

#include <__clang_hip_runtime_wrapper.h>
