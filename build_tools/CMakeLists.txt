_devbin_list_sources(sources tests)
add_compile_definitions("DEVBIN_VERSION=\"${devbin_VERSION}\"")

set(main_sources cli/main.cc cli/help.cc)
# These embed the built-in kernels and the shim.
set(last_stage_sources cli/run/run_builtins.cc cli/shrink.cc)
list(REMOVE_ITEM sources ${main_sources} ${last_stage_sources})
set(packages nlohmann_json::nlohmann_json devbin_codecs)

if(_devbin_optimizes)
  # Only the code that reads and writes images is optimized. The rest mostly waits for compilers.
  set(readers "hsaco|offload_bundle|cubin|fatbin|ptx|ptx_tokens|.*_layout|.*_tools")
  set(optimized ${sources})
  list(FILTER optimized INCLUDE REGEX "^(formats|pack|embed|shrink)/|^vendors/.*/(${readers})[.]cc$")
  list(REMOVE_ITEM sources ${optimized})
  add_library(devbin_tool_optimized OBJECT ${optimized})
  _devbin_set_defaults(devbin_tool_optimized)
  target_link_libraries(devbin_tool_optimized PRIVATE devbin_support ${packages})
  add_library(devbin_tool_core STATIC $<TARGET_OBJECTS:devbin_tool_optimized> ${sources})
  _devbin_set_unoptimized_defaults(devbin_tool_core)
  # The linker keeps the first copy of a template's code, so the optimized copies must come first.
  list(PREPEND main_sources $<TARGET_OBJECTS:devbin_tool_optimized>)
else()
  add_library(devbin_tool_core STATIC ${sources})
  _devbin_set_defaults(devbin_tool_core)
endif()
include(cmake/internal/kernel_headers.cmake)
_devbin_carry_kernel_headers(devbin_tool_core)
target_link_libraries(devbin_tool_core PUBLIC devbin_targets devbin_support devbin_runtime_internal
                      ${packages})

# `doctor` needs the built-in kernels, so a first stage without `doctor` builds and embeds them.
add_executable(devbin_first_stage ${main_sources})
_devbin_set_unoptimized_defaults(devbin_first_stage)
target_compile_definitions(devbin_first_stage PRIVATE DEVBIN_FIRST_STAGE)
target_link_libraries(devbin_first_stage PRIVATE devbin_tool_core)
set_target_properties(devbin_first_stage PROPERTIES OUTPUT_NAME devbin
                      RUNTIME_OUTPUT_DIRECTORY "${devbin_BINARY_DIR}/first_stage")

add_executable(devbin_tool ${main_sources} ${last_stage_sources})
add_executable(devbin::tool ALIAS devbin_tool)
_devbin_set_unoptimized_defaults(devbin_tool)
target_link_libraries(devbin_tool PRIVATE devbin_tool_core)
set(shim "${CMAKE_CURRENT_BINARY_DIR}/shim.so")
add_custom_command(OUTPUT "${shim}" DEPENDS devbin_shim VERBATIM
                   COMMAND "${CMAKE_COMMAND}" -E copy "$<TARGET_FILE:devbin_shim>" "${shim}")
target_sources(devbin_tool PRIVATE "${shim}")
set_source_files_properties(cli/shrink.cc PROPERTIES OBJECT_DEPENDS "${shim}"
                            COMPILE_DEFINITIONS "DEVBIN_SHIM_FILE=\"${shim}\"")
set_target_properties(devbin_tool PROPERTIES OUTPUT_NAME devbin
                      RUNTIME_OUTPUT_DIRECTORY "${devbin_BINARY_DIR}/bin")
add_custom_command(TARGET devbin_tool POST_BUILD
                   COMMAND devbin_tool man > "${devbin_BINARY_DIR}/devbin.1"
                   BYPRODUCTS "${devbin_BINARY_DIR}/devbin.1" VERBATIM)

_devbin_add_unit_tests(tool_tests SOURCES ${tests} LIBRARIES devbin_tool_core)
