_devbin_list_sources(sources tests)

set(commands ${sources})
list(FILTER commands INCLUDE REGEX "^commands/")
list(FILTER sources EXCLUDE REGEX "^commands/")

add_library(devbin_tool_core STATIC ${sources})
_devbin_set_defaults(devbin_tool_core)
target_link_libraries(devbin_tool_core PUBLIC devbin_targets devbin_runtime_internal fmt::fmt
                      nlohmann_json::nlohmann_json PkgConfig::devbin_tool_packages)

add_executable(devbin_tool ${commands})
_devbin_set_defaults(devbin_tool)
set_target_properties(devbin_tool PROPERTIES OUTPUT_NAME devbin
                      RUNTIME_OUTPUT_DIRECTORY "${devbin_BINARY_DIR}/bin")
target_compile_definitions(devbin_tool PRIVATE "DEVBIN_VERSION=\"${devbin_VERSION}\"")
target_link_libraries(devbin_tool PRIVATE devbin_tool_core CLI11::CLI11)

_devbin_add_unit_tests(tool_tests SOURCES ${tests} LIBRARIES devbin_tool_core)
