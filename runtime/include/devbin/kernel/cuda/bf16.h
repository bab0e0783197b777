// <cuda_bf16.h>
#pragma once
#pragma GCC system_header

#include "fp16.h"

#define DEVBIN_KIND_ bfloat16
#define DEVBIN_ONE_ __nv_bfloat16
#define DEVBIN_TWO_ __nv_bfloat162
#include "float16_family.h"

using nv_bfloat16 = __nv_bfloat16;
using nv_bfloat162 = __nv_bfloat162;
