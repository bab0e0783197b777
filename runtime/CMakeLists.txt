_devbin_list_sources(sources tests)

add_library(devbin_runtime_objects OBJECT ${sources})
_devbin_set_defaults(devbin_runtime_objects)

# With its internals in reach: for the tool, which shares runtime/pack/, and for the unit tests.
add_library(devbin_runtime_internal STATIC $<TARGET_OBJECTS:devbin_runtime_objects>
                                           $<TARGET_OBJECTS:devbin_matching>)
target_link_libraries(devbin_runtime_internal PUBLIC PkgConfig::devbin_runtime_packages
                                                     Threads::Threads ${CMAKE_DL_LIBS})

_devbin_add_unit_tests(runtime_tests SOURCES ${tests} LIBRARIES devbin_runtime_internal)
