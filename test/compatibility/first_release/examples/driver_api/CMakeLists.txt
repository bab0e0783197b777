# A program that already calls the CUDA driver itself. devbin only builds, embeds and chooses.
cmake_minimum_required(VERSION 3.25)
project(driver_api LANGUAGES C CXX)

find_package(CUDAToolkit REQUIRED)
find_package(devbin REQUIRED)
devbin_add_kernels(kernels SOURCES squares.cu TARGETS sm_80 sm_90 compute_75)

add_executable(app main.cc)
target_compile_features(app PRIVATE cxx_std_17)
target_link_libraries(app PRIVATE kernels CUDA::toolkit ${CMAKE_DL_LIBS})

enable_testing()
devbin_add_device_test(NAME nvidia COMMAND app TARGETS compute_75)
