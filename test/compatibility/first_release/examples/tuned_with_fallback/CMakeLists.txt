# One kernel name, three sources: matrix instructions on H100 and MI300, and plain C elsewhere.
# Each device loads the most specific image that it can run.
cmake_minimum_required(VERSION 3.25)
project(tuned_with_fallback LANGUAGES C CXX)

set(portable gfx90a gfx11-generic sm_80 compute_75 host)
set(DEVBIN_TARGETS sm_90a exact:gfx942 ${portable} CACHE STRING "What to build the kernel for")
find_package(devbin REQUIRED)
devbin_add_kernels(gemm
                   FOR sm_90a SOURCES gemm_sm_90a.c
                   FOR exact:gfx942 SOURCES gemm_gfx942.c
                   FOR ${portable} SOURCES gemm_portable.c)

add_executable(app main.cc)
target_compile_features(app PRIVATE cxx_std_20)
target_link_libraries(app PRIVATE gemm)

enable_testing()
add_test(NAME best_device COMMAND app)
devbin_add_device_test(NAME sm_90a COMMAND app TARGETS sm_90a)
devbin_add_device_test(NAME gfx942 COMMAND app TARGETS exact:gfx942)
