cmake_minimum_required(VERSION 3.25...4.1)
project(devbin VERSION 0.1.0 DESCRIPTION "Ship GPU kernels inside a program" LANGUAGES C CXX)

option(BUILD_TESTING "Build the tests" ${PROJECT_IS_TOP_LEVEL})

include(build_tools/cmake/internal/dependencies.cmake)
include(build_tools/cmake/internal/folders.cmake)

add_subdirectory(targets)
add_subdirectory(runtime)
add_subdirectory(build_tools)
if(BUILD_TESTING)
  add_subdirectory(test)
endif()
