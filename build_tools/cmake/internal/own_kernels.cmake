# Kernels in devbin's own build, where the tool may not exist yet for devbin_add_kernels to ask.

# _devbin_add_own_kernels(<library> [MODULE name] SOURCES file... TARGETS selector...
#                         [PREBUILT_DIR dir] [BUILD_FLAGS ...] [PACK_FLAGS ...] [EMBED_FLAGS ...])
# Packs what it builds for TARGETS together with all of PREBUILT_DIR.
function(_devbin_add_own_kernels library)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "MODULE;PREBUILT_DIR"
                        "SOURCES;TARGETS;BUILD_FLAGS;PACK_FLAGS;EMBED_FLAGS")
  if(NOT arg_MODULE)
    set(arg_MODULE ${library})
  endif()
  set(tool devbin::tool)
  if(_devbin_builds_tool)
    set(tool devbin_first_stage)
  endif()
  set(directory "${CMAKE_CURRENT_BINARY_DIR}/${library}.devbin")
  set(pack "${directory}/${library}.dbpack")
  set(inputs "${arg_MODULE}=${directory}/images")
  file(GLOB other_files CONFIGURE_DEPENDS *.h)
  if(arg_PREBUILT_DIR)
    list(APPEND inputs "${arg_MODULE}=${arg_PREBUILT_DIR}")
    list(APPEND other_files "${arg_PREBUILT_DIR}/manifest.json")
  endif()
  _devbin_append_cross_options(arg_BUILD_FLAGS --compile-option)
  _devbin_append_cross_options(arg_BUILD_FLAGS --link-option)
  list(JOIN arg_TARGETS "," targets)
  _devbin_add_embedding_library(${library} "${directory}" "" outputs header)
  add_custom_command(
    OUTPUT ${outputs}
    BYPRODUCTS "${header}"
    COMMAND ${tool} build ${arg_SOURCES} --targets "${targets}" -o "${directory}/images"
            --tool "cc=${CMAKE_C_COMPILER}" --work-dir "${directory}/work" ${arg_BUILD_FLAGS}
            > "${directory}/built"
    COMMAND ${tool} pack ${inputs} -o "${pack}" ${arg_PACK_FLAGS}
    COMMAND ${tool} embed "${pack}" --name ${library} -o "${directory}/include" ${arg_EMBED_FLAGS}
            > "${directory}/embedded"
    COMMAND "${CMAKE_COMMAND}" -E touch ${outputs}
    DEPENDS ${tool} ${arg_SOURCES} ${other_files}
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMENT "Building and embedding the kernels of ${library}"
    VERBATIM)
endfunction()
