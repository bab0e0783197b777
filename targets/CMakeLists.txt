_devbin_list_sources(sources tests)

# The runtime contains this part too. It has no map, and so no device table.
set(matching match.cc)
add_library(devbin_matching OBJECT ${matching})
_devbin_set_defaults(devbin_matching)

if(NOT _devbin_builds_tool)
  return()
endif()

set(DEVBIN_BUILTIN_MAP "")
file(GLOB maps CONFIGURE_DEPENDS *.toml)
foreach(map IN LISTS maps)
  file(READ "${map}" rows)
  string(APPEND DEVBIN_BUILTIN_MAP "${rows}\n")
endforeach()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${maps})
configure_file(builtin_map.h.in builtin_map.h @ONLY)

if(NOT DEVBIN_USE_SYSTEM_LIBRARIES)
  # toml++'s parser is compiled once, apart from our code. Every run of the tool parses the map, so
  # it is optimized in every build, but only as far as is quick to compile.
  file(CONFIGURE OUTPUT toml.cc CONTENT "#define TOML_IMPLEMENTATION\n#include <toml++/toml.h>\n")
  add_library(devbin_toml STATIC "${CMAKE_CURRENT_BINARY_DIR}/toml.cc")
  _devbin_set_defaults(devbin_toml)
  target_compile_options(devbin_toml PRIVATE -O1)
  target_compile_definitions(devbin_toml PUBLIC TOML_HEADER_ONLY=0 TOML_ENABLE_FORMATTERS=0)
  target_include_directories(devbin_toml SYSTEM PUBLIC
    $<TARGET_PROPERTY:tomlplusplus::tomlplusplus,INTERFACE_INCLUDE_DIRECTORIES>)
endif()

list(REMOVE_ITEM sources ${matching})
add_library(devbin_targets STATIC ${sources})
_devbin_set_defaults(devbin_targets)
target_include_directories(devbin_targets PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(devbin_targets PRIVATE ${_devbin_toml})

_devbin_add_unit_tests(targets_tests SOURCES ${tests} LIBRARIES devbin_targets devbin_matching devbin_shared_support)
if(TARGET targets_tests)
  target_compile_definitions(targets_tests
                             PRIVATE "TEST_DATA_DIRECTORY=\"${CMAKE_CURRENT_SOURCE_DIR}/testdata\"")
endif()
