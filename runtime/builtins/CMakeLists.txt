# devbin::builtins. Its GPU images are checked in, so that devbin builds with no GPU compiler.
file(GLOB kernels CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *.c)
set(prebuilt "${devbin_SOURCE_DIR}/prebuilt")

_devbin_add_own_kernels(devbin_builtins MODULE builtins SOURCES ${kernels} TARGETS host
                        PREBUILT_DIR "${prebuilt}" PACK_FLAGS --compress best)
add_library(devbin::builtins ALIAS devbin_builtins)
_devbin_set_defaults(devbin_builtins)
set_target_properties(devbin_builtins PROPERTIES OUTPUT_NAME devbin_builtins EXPORT_NAME builtins)
_devbin_share_static_library(devbin_builtins)
target_sources(devbin_builtins PRIVATE builtins.cc)
target_link_libraries(devbin_builtins INTERFACE devbin::runtime)

if(_devbin_builds_tool)
  # As a file, since the tool has its own copy of the runtime and must not bring in another.
  target_link_libraries(devbin_tool PRIVATE "$<TARGET_FILE:devbin_builtins>" devbin_runtime_internal)
  add_dependencies(devbin_tool devbin_builtins)

  add_custom_target(devbin_builtins-update-prebuilt
                    COMMAND devbin_first_stage build ${kernels} -o "${prebuilt}"
                    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}" VERBATIM)
endif()
