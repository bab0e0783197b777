cmake_minimum_required(VERSION 3.25)
project(fast_ops C)
find_package(devbin REQUIRED)

devbin_add_kernels(ops SOURCES square.cu TARGETS sm_80 sm_90 compute_80)
devbin_add_module(ops softmax SOURCES kernels.py TARGETS sm_80 sm_90 gfx942 TRITON "softmax(*fp32:16, *fp32:16, i32)")
devbin_add_module(ops matmul SOURCES kernels.py TARGETS sm_80 sm_90 gfx942 TRITON "matmul(*fp16:16, *fp16:16, *fp16:16, i32, i32, i32)")
install(FILES $<TARGET_PROPERTY:ops,DEVBIN_PACK> DESTINATION fast_ops)
