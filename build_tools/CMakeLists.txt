_devbin_list_sources(sources tests)

set(device_commands ${sources})
list(FILTER device_commands INCLUDE REGEX "^commands/(run|doctor)[.]|^running/")
list(REMOVE_ITEM device_commands running/devices.cc)
list(REMOVE_ITEM sources ${device_commands})
set(commands ${sources})
list(FILTER commands INCLUDE REGEX "^commands/")
list(REMOVE_ITEM sources ${commands})

add_library(devbin_tool_core STATIC ${sources})
_devbin_set_defaults(devbin_tool_core)
include(cmake/internal/kernel_headers.cmake)
_devbin_carry_kernel_headers(devbin_tool_core)
target_link_libraries(devbin_tool_core PUBLIC devbin_targets devbin_runtime_internal fmt::fmt
                      nlohmann_json::nlohmann_json PkgConfig::devbin_tool_packages)

# Objects, because a command registers itself and nothing refers to it.
add_library(devbin_commands OBJECT ${commands})
_devbin_set_defaults(devbin_commands)
target_compile_definitions(devbin_commands PUBLIC "DEVBIN_VERSION=\"${devbin_VERSION}\"")
target_link_libraries(devbin_commands PUBLIC devbin_tool_core PRIVATE CLI11::CLI11)

# `doctor` needs the built-in kernels, which need a tool to embed them: this one, which lacks it.
add_executable(devbin_first_stage)
target_link_libraries(devbin_first_stage PRIVATE devbin_commands)
set_target_properties(devbin_first_stage PROPERTIES OUTPUT_NAME devbin
                      RUNTIME_OUTPUT_DIRECTORY "${devbin_BINARY_DIR}/first_stage")

add_executable(devbin_tool ${device_commands})
add_executable(devbin::tool ALIAS devbin_tool)
_devbin_set_defaults(devbin_tool)
target_link_libraries(devbin_tool PRIVATE devbin_commands)
set_target_properties(devbin_tool PROPERTIES OUTPUT_NAME devbin
                      RUNTIME_OUTPUT_DIRECTORY "${devbin_BINARY_DIR}/bin")
add_custom_command(TARGET devbin_tool POST_BUILD
                   COMMAND devbin_tool man > "${devbin_BINARY_DIR}/devbin.1"
                   BYPRODUCTS "${devbin_BINARY_DIR}/devbin.1" VERBATIM)

_devbin_add_unit_tests(tool_tests SOURCES ${tests} LIBRARIES devbin_tool_core)
