_devbin_list_sources(sources tests)
list(FILTER sources EXCLUDE REGEX "^(builtins|shim)/")

set(libraries ${CMAKE_DL_LIBS} pthread)
set(objects $<TARGET_OBJECTS:devbin_runtime_objects> $<TARGET_OBJECTS:devbin_matching>
            $<TARGET_OBJECTS:devbin_shared_support>)

add_library(devbin_runtime_objects OBJECT ${sources})
_devbin_set_defaults(devbin_runtime_objects)
target_link_libraries(devbin_runtime_objects PRIVATE devbin::zstd devbin::xxhash)
set(bundled_codecs "")
if(_devbin_runtime_bundles)
  include("${devbin_SOURCE_DIR}/build_tools/cmake/internal/bundled_codecs.cmake")
  _devbin_bundle_codecs(devbin_runtime_objects bundled_codecs)
  list(APPEND objects "${bundled_codecs}")
endif()

add_library(devbin_runtime ${objects})
add_library(devbin::runtime ALIAS devbin_runtime)
_devbin_set_defaults(devbin_runtime)
set_target_properties(devbin_runtime PROPERTIES OUTPUT_NAME devbin EXPORT_NAME runtime
                      VERSION ${devbin_VERSION} SOVERSION ${devbin_VERSION_MAJOR})
target_include_directories(devbin_runtime INTERFACE
                           "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>")
if(NOT _devbin_runtime_bundles)
  target_link_libraries(devbin_runtime PRIVATE devbin::zstd devbin::xxhash)
endif()
target_link_libraries(devbin_runtime PRIVATE ${libraries})
if(BUILD_SHARED_LIBS)
  set(exports "${devbin_SOURCE_DIR}/build_tools/cmake/package/exports.map")
  target_compile_definitions(devbin_runtime_objects PRIVATE DEVBIN_BUILDING_SHARED_)
  foreach(target IN ITEMS devbin_runtime_objects devbin_matching devbin_shared_support)
    # -O3 doubles the library, whose time goes into drivers and zstd.
    target_compile_options(${target} PRIVATE -ffunction-sections -fdata-sections
                                             $<$<CONFIG:Release,RelWithDebInfo>:-Os>)
  endforeach()
  target_link_options(devbin_runtime PRIVATE "LINKER:--version-script=${exports}"
                                             LINKER:--gc-sections)
  set_target_properties(devbin_runtime PROPERTIES LINK_DEPENDS "${exports}")
else()
  _devbin_share_static_library(devbin_runtime)
endif()

if(_devbin_builds_tool)
  # With its internal symbols: for the tool, which shares runtime/pack/, and for the unit tests.
  add_library(devbin_runtime_internal STATIC ${objects})
  target_link_libraries(devbin_runtime_internal PUBLIC devbin_codecs ${libraries})
  add_subdirectory(shim)
endif()

_devbin_add_unit_tests(runtime_tests SOURCES ${tests} LIBRARIES devbin_runtime_internal)
