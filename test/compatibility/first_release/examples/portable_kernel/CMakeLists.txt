# One C kernel, built for AMD, NVIDIA and the CPU. The program runs it on the best device present.
cmake_minimum_required(VERSION 3.25)
project(portable_kernel LANGUAGES C CXX)

set(DEVBIN_TARGETS gfx90a gfx942 gfx110X-all gfx120X-all sm_80 sm_90 compute_75 host
    CACHE STRING "What to build the kernel for")
find_package(devbin REQUIRED)
devbin_add_kernels(reduce SOURCES block_sums.c)

add_executable(app main.cc)
target_compile_features(app PRIVATE cxx_std_20)
target_link_libraries(app PRIVATE reduce)

enable_testing()
add_test(NAME best_device COMMAND app)
devbin_add_device_test(NAME nvidia COMMAND app VENDOR nvidia)
devbin_add_device_test(NAME amdgpu COMMAND app VENDOR amdgpu)
