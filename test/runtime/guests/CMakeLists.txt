# Two shared libraries, each with its own copy of devbin and a module of the same name, and the
# programs that host them. test_guests.py builds this against the installed package.
cmake_minimum_required(VERSION 3.25)
project(guests C CXX)
find_package(devbin REQUIRED)
set(CMAKE_CXX_STANDARD 20)

foreach(factor IN ITEMS 2 3)
  devbin_add_kernels(times${factor} OVERRIDE_VARIABLE TIMES${factor}_PACK)
  devbin_add_module(times${factor} gemm SOURCES scale.c DEFINITIONS FACTOR=${factor})
  add_library(guest${factor} SHARED guest.cc)
  target_compile_definitions(guest${factor} PRIVATE PACK=times${factor}_pack SCALE=scale${factor})
  target_link_libraries(guest${factor} PRIVATE times${factor})
  add_library(plugin${factor} MODULE plugin.cc)
  target_compile_definitions(plugin${factor} PRIVATE RUN_PACK=run${factor})
  target_link_libraries(plugin${factor} PRIVATE devbin::runtime)
endforeach()

add_executable(plugin_host plugin_host.c)

add_executable(side_by_side side_by_side.c)
target_link_libraries(side_by_side PRIVATE guest2 guest3)

add_executable(at_exit at_exit.cc)
target_link_libraries(at_exit PRIVATE devbin::runtime)

add_executable(lifetime lifetime.cc)
target_link_libraries(lifetime PRIVATE times2)
target_link_options(lifetime PRIVATE -Wl,--gc-sections)
