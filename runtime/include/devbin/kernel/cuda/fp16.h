// <cuda_fp16.h>
#pragma once
#pragma GCC system_header

#define DEVBIN_KIND_ half
#define DEVBIN_ONE_ __half
#define DEVBIN_TWO_ __half2
#include "float16_family.h"

using half = __half;
using half2 = __half2;
using nv_half = __half;
using nv_half2 = __half2;
