_devbin_list_sources(sources tests)

# The runtime contains this part too.
set(shared mapped_file_posix.cc text.cc version.cc)
add_library(devbin_shared_support OBJECT ${shared})
_devbin_set_defaults(devbin_shared_support)

if(NOT _devbin_builds_tool)
  return()
endif()

if(NOT DEVBIN_USE_SYSTEM_LIBRARIES)
  # fmt's header-only mode would add two seconds to every unit. So it is compiled once, with the
  # functions of format-inl.h as ordinary ones, and unoptimized so that every template instance stays.
  file(CONFIGURE OUTPUT fmt.cc CONTENT [[
#define FMT_HEADER_ONLY
#define FMT_FORMAT_INL_H_
#include <fmt/format.h>
#undef FMT_FORMAT_INL_H_
#undef FMT_FUNC
#define FMT_FUNC
#include <fmt/format-inl.h>
]])
  add_library(devbin_fmt STATIC "${CMAKE_CURRENT_BINARY_DIR}/fmt.cc")
  _devbin_set_unoptimized_defaults(devbin_fmt)
  target_include_directories(devbin_fmt SYSTEM PUBLIC
                             $<TARGET_PROPERTY:fmt::fmt,INTERFACE_INCLUDE_DIRECTORIES>)
endif()

list(REMOVE_ITEM sources ${shared})
add_library(devbin_support STATIC ${sources})
_devbin_set_defaults(devbin_support)
target_link_libraries(devbin_support PUBLIC ${_devbin_fmt} devbin_codecs)
