# The static runtime's private copy of zstd's decoder and of xxHash.

# Links the parts of libzstd.a and libxxhash.a that `target` calls into one object file, whose path
# goes into `result`. The functions that it calls get a prefix and all other symbols become local,
# so that they cannot clash with a program's own zstd. Local symbols also let a shared library link
# archives that were compiled for executables (-fPIE), as Debian's are.
function(_devbin_bundle_codecs target result)
  # Every function of the two libraries that the runtime calls must be listed.
  set(functions ZSTD_createDCtx ZSTD_decompress_usingDict ZSTD_freeDCtx ZSTD_getFrameContentSize
                XXH3_64bits XXH3_64bits_withSeed XXH3_128bits_withSeed)
  list(TRANSFORM functions PREPEND --undefined= OUTPUT_VARIABLE link_options)
  # These are weak references, which must not bind to another copy either.
  list(APPEND functions XXH3_128bits_withSeed_dispatch ZSTD_trace_decompress_begin
                        ZSTD_trace_decompress_end)
  set(edits "")
  foreach(name IN LISTS functions)
    target_compile_definitions(${target} PRIVATE ${name}=_devbin_${name})
    # GNU objcopy compares the new name, and LLVM's the old one.
    list(APPEND edits --redefine-sym=${name}=_devbin_${name} -G ${name} -G _devbin_${name})
  endforeach()

  add_library(devbin_xxhash_dispatch OBJECT "${devbin_SOURCE_DIR}/runtime/pack/xxhash_dispatch.c")
  _devbin_set_defaults(devbin_xxhash_dispatch)
  target_include_directories(devbin_xxhash_dispatch SYSTEM PRIVATE "${DEVBIN_XXHASH_INCLUDE_DIR}")
  # objcopy cannot rename the symbols of an LTO object.
  target_compile_options(devbin_xxhash_dispatch PRIVATE -O2 -fno-lto)

  set(object "${CMAKE_CURRENT_BINARY_DIR}/bundled_codecs.o")
  set(inputs $<TARGET_OBJECTS:devbin_xxhash_dispatch> "${DEVBIN_ZSTD_STATIC_LIBRARY}"
             "${DEVBIN_XXHASH_STATIC_LIBRARY}")
  add_custom_command(
    OUTPUT "${object}"
    COMMAND "${CMAKE_LINKER}" -r ${link_options} ${inputs} -o "${object}"
    COMMAND "${CMAKE_OBJCOPY}" ${edits} "${object}"
    DEPENDS devbin_xxhash_dispatch ${inputs}
    COMMENT "Bundling zstd and xxHash for the runtime"
    VERBATIM)
  # Several targets link the object, so one must make it before them.
  add_custom_target(devbin_bundled_codecs DEPENDS "${object}")
  add_dependencies(${target} devbin_bundled_codecs)
  set(${result} "${object}" PARENT_SCOPE)
endfunction()
