_devbin_list_sources(sources tests)

# The runtime contains this part too.
set(shared mapped_file_posix.cc text.cc version.cc)
add_library(devbin_shared_support OBJECT ${shared})
_devbin_set_defaults(devbin_shared_support)

if(NOT _devbin_builds_tool)
  return()
endif()

list(REMOVE_ITEM sources ${shared})
add_library(devbin_support STATIC ${sources})
_devbin_set_defaults(devbin_support)
target_link_libraries(devbin_support PUBLIC ${_devbin_fmt} devbin_codecs)
