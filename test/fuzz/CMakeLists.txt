# run.py builds the fuzzer, with clang and its sanitizers. Other builds only keep it compiling.
if(NOT DEVBIN_FUZZ)
  add_library(fuzz_parsers OBJECT parsers.cc no_checksums.cc)
  _devbin_set_defaults(fuzz_parsers)
  return()
endif()

file(GLOB readers CONFIGURE_DEPENDS "${devbin_SOURCE_DIR}/build_tools/formats/*.cc"
                                    "${devbin_SOURCE_DIR}/runtime/pack/*.cc")
list(FILTER readers EXCLUDE REGEX "(_test|/layout|/json_output)\\.cc$")
set(others cmake/calls/source_list.cc compile/fingerprint.cc compile/host_stubs.cc
           compile/ptx_items.cc compile/ptx_link.cc compile/tokens.cc system/report.cc)
list(TRANSFORM others PREPEND "${devbin_SOURCE_DIR}/build_tools/")
add_executable(fuzz_parsers parsers.cc no_checksums.cc ${readers} ${others})
_devbin_set_defaults(fuzz_parsers)
target_link_options(fuzz_parsers PRIVATE -fsanitize=fuzzer)
target_link_libraries(fuzz_parsers PRIVATE devbin_targets devbin_matching fmt::fmt
                      devbin::zstd devbin::xxhash PkgConfig::devbin_tool_packages)
set_target_properties(fuzz_parsers devbin_targets PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 16)
# Tracing each comparison in the search for a typo's nearest name would take nearly all the time.
set_source_files_properties("${devbin_SOURCE_DIR}/support/text.cc" TARGET_DIRECTORY devbin_matching
                            PROPERTIES COMPILE_OPTIONS -fno-sanitize=fuzzer-no-link)
