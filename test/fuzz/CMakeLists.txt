# run.py builds the fuzzer, with clang and its sanitizers. Other builds only keep it compiling.
# The rewriter only reads the shim's exports, so that of the ordinary build will do.
add_compile_definitions("DEVBIN_SHIM_FILE=\"${DEVBIN_FUZZ_SHIM}\"")
if(NOT DEVBIN_FUZZ)
  add_library(fuzz_parsers OBJECT parsers.cc no_checksums.cc)
  _devbin_set_defaults(fuzz_parsers)
  return()
endif()

# no_checksums.cc replaces this file.
set_source_files_properties("${devbin_SOURCE_DIR}/runtime/pack/layout.cc"
                            TARGET_DIRECTORY devbin_runtime_objects PROPERTIES HEADER_FILE_ONLY ON)
add_executable(fuzz_parsers parsers.cc no_checksums.cc)
_devbin_set_defaults(fuzz_parsers)
target_link_options(fuzz_parsers PRIVATE -fsanitize=fuzzer)
target_link_libraries(fuzz_parsers PRIVATE devbin_tool_core)
# Tracing each comparison in the search for a typo's nearest name would take nearly all the time.
target_compile_options(devbin_shared_support PRIVATE -fno-sanitize=fuzzer-no-link)
