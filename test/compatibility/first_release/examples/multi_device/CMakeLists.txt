# One array, split over all the GPUs of a vendor. They may be of different models.
cmake_minimum_required(VERSION 3.25)
project(multi_device LANGUAGES C CXX)

# Exact images load with every ROCm release; generic ones need 6.4.
set(DEVBIN_TARGETS gfx90a exact:gfx942 exact:gfx1100 sm_80 sm_90 compute_75
    CACHE STRING "What to build the kernel for")
find_package(devbin REQUIRED)
devbin_add_kernels(blas SOURCES saxpy.c)

add_executable(app main.cc)
target_compile_features(app PRIVATE cxx_std_20)
target_link_libraries(app PRIVATE blas)

enable_testing()
devbin_add_device_test(NAME one_device COMMAND app TARGETS ${DEVBIN_TARGETS})
devbin_add_device_test(NAME two_devices COMMAND app TARGETS ${DEVBIN_TARGETS} DEVICES 2)
