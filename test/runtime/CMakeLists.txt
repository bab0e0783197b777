# Stand-ins for NVIDIA's driver, each alone in a directory: today's, and one from before CUDA 12.
foreach(fake IN ITEMS fake_cuda fake_cuda_11)
  add_library(${fake} SHARED fake_cuda/fake_cuda.cc)
  _devbin_set_unoptimized_defaults(${fake})
  set_target_properties(${fake} PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                        LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/${fake}")
endforeach()
target_compile_definitions(fake_cuda_11 PRIVATE FAKE_CUDA_11)

_devbin_add_unit_tests(loading_tests SOURCES fake_cuda/launching_test.cc fake_cuda/loading_test.cc
                       LIBRARIES fake_cuda devbin_tool_core)

add_executable(host_concurrency host/concurrency.cc)
_devbin_set_unoptimized_defaults(host_concurrency)
target_link_libraries(host_concurrency PRIVATE devbin_runtime_internal GTest::gmock_main)

find_package(CUDAToolkit QUIET)
if(TARGET CUDA::cuda_driver)
  foreach(name IN ITEMS contexts launches tma)
    set(program cuda_${name})
    add_executable(${program} real_cuda/${name}.cc)
    _devbin_set_unoptimized_defaults(${program})
    target_link_libraries(${program} PRIVATE devbin_runtime_internal CUDA::cuda_driver GTest::gmock_main)
    set_target_properties(${program} PROPERTIES SKIP_BUILD_RPATH ON)  # It would lead to the stub.
  endforeach()
endif()
