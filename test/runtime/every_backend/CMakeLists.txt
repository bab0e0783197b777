# One program for every backend. test_every_backend.py builds it against the installed package.
cmake_minimum_required(VERSION 3.25)
project(every_backend C CXX)
find_package(devbin REQUIRED)
find_package(GTest REQUIRED)

set(IMAGES "${PROJECT_BINARY_DIR}/images" CACHE PATH "Images of kernels.c built elsewhere, if any")
devbin_add_kernels(kernels SOURCES kernels.c PREBUILT_DIR "${IMAGES}")

# The built-ins for these very targets, from the checked-in images where there are such.
set(runtime "${PROJECT_SOURCE_DIR}/../../../runtime")
file(GLOB builtin_sources "${runtime}/builtins/*.c")
devbin_add_kernels(devbin_builtins)
devbin_add_module(devbin_builtins builtins SOURCES ${builtin_sources}
                  PREBUILT_DIR "${runtime}/../prebuilt")

add_executable(every_backend every_backend.cc "${runtime}/builtins/builtins.cc")
target_compile_features(every_backend PRIVATE cxx_std_20)
target_link_libraries(every_backend PRIVATE kernels devbin_builtins GTest::gmock_main)
