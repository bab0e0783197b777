set(DEVBIN_TEST_ROCM "" CACHE PATH "The directory of `build_tools/dev install rocm`")
if(NOT DEVBIN_TEST_ROCM)
  message(STATUS "devbin: no simulated AMD devices; set DEVBIN_TEST_ROCM to build them")
  return()
endif()

# The package's include directory holds many other libraries' headers, which must not be used.
set(headers "${CMAKE_CURRENT_BINARY_DIR}/include")
file(MAKE_DIRECTORY "${headers}")
file(CREATE_LINK "${DEVBIN_TEST_ROCM}/include/hsa" "${headers}/hsa" SYMBOLIC)
file(CREATE_LINK "${DEVBIN_TEST_ROCM}/include/libdrm" "${headers}/drm" SYMBOLIC)

file(GLOB sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" driver/*.cc)
add_library(simulated_amd MODULE ${sources})
target_link_libraries(simulated_amd PRIVATE devbin_runtime_internal nlohmann_json::nlohmann_json)

file(GLOB sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" scenarios/*.cc)
add_executable(amd_scenarios ${sources})
target_link_libraries(amd_scenarios PRIVATE devbin_runtime_internal GTest::gmock_main)
target_link_options(amd_scenarios PRIVATE LINKER:--wrap=dlsym)

# test_declarations.py compiles these, against each release's headers. They are here for clang-tidy.
add_library(amd_declarations OBJECT EXCLUDE_FROM_ALL hip_declarations.cc hsa_declarations.cc)

foreach(target IN ITEMS simulated_amd amd_scenarios amd_declarations)
  _devbin_set_unoptimized_defaults(${target})
  target_include_directories(${target} SYSTEM PRIVATE "${headers}")
endforeach()
