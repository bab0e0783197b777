# The library that `devbin shrink --repack` puts beside its output. It ships in other people's
# packages, so it needs only glibc. It has no SONAME, since the tool chooses its file name.
_devbin_list_sources(sources tests)
add_library(devbin_shim MODULE ${sources})
_devbin_set_defaults(devbin_shim)

if(_devbin_runtime_bundles)
  target_link_libraries(devbin_shim PRIVATE "${bundled_codecs}")
else()
  target_link_libraries(devbin_shim PRIVATE "${DEVBIN_ZSTD_STATIC_LIBRARY}"
                                            "${DEVBIN_XXHASH_STATIC_LIBRARY}")
endif()

# It takes the pack reader from the runtime's objects, and the linker drops the rest of them.
foreach(target IN ITEMS devbin_runtime_objects devbin_matching devbin_shared_support)
  target_compile_options(${target} PRIVATE -ffunction-sections -fdata-sections)
  target_sources(devbin_shim PRIVATE $<TARGET_OBJECTS:${target}>)
endforeach()
target_link_libraries(devbin_shim PRIVATE ${CMAKE_DL_LIBS} pthread)

# With nodelete, its fork and exit handlers stay valid after the last repacked library is unloaded.
set(exports "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
target_link_options(devbin_shim PRIVATE -static-libstdc++ -static-libgcc $<$<NOT:$<CONFIG:Debug>>:-s>
                    "LINKER:--version-script=${exports}" LINKER:--gc-sections,--as-needed
                    LINKER:-z,nodelete,-z,now)
set_target_properties(devbin_shim PROPERTIES LINK_DEPENDS "${exports}" SKIP_BUILD_RPATH ON)
