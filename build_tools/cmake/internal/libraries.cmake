# How devbin's own directories become targets.

# Compiles the C++ sources of a target as one unit, since most of a file's time goes into headers and
# templates that other files use too. So file-local names must be unique within a target. A
# developer's build has one unit for each top-level directory, so that an edit rebuilds less.
function(_devbin_group_sources target)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "^[^/].*[.]cc$")
  foreach(source IN LISTS sources)
    set(group all)
    if(_devbin_developer_build AND source MATCHES "^([a-z_]+)/")
      set(group ${CMAKE_MATCH_1})
    elseif(source MATCHES "^(cli|manifest)/")
      set(group json)  # The tool's other half, for a second core. Only this half uses JSON.
    endif()
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP "in_${group}")
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
endfunction()

function(_devbin_set_defaults target)
  target_compile_features(${target} PRIVATE cxx_std_20)
  target_include_directories(${target} PRIVATE "${devbin_SOURCE_DIR}"
                                               "${devbin_SOURCE_DIR}/runtime/include")
  # -O3 takes longer to compile, and gains nothing here.
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O2>)
  if(_devbin_developer_build)
    target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-missing-field-initializers)
  elseif(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER 12)
    # Unoptimized code would otherwise have a function for each use of std::move and std::forward.
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-ffold-simple-inlines>)
  endif()
  # g++ 12 sees overlaps in std::string that are not there (GCC bug 105329).
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden
                        CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON
                        CXX_SCAN_FOR_MODULES OFF)
  _devbin_group_sources(${target})
  if(NOT PROJECT_IS_TOP_LEVEL)
    # An enclosing LLVM build, for one, turns these off.
    target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-fexceptions;-frtti>")
    # The enclosing project builds only what it links.
    if(NOT DEVBIN_INSTALL)
      set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL ON)
    endif()
  endif()
endfunction()

# For code whose run time goes into other programs, and for tests: they take longer to optimize
# than to run.
function(_devbin_set_unoptimized_defaults target)
  _devbin_set_defaults(${target})
  target_compile_options(${target} PRIVATE -O0)
endfunction()

# What a program that is linked by the C compiler needs for C++ code.
set(_devbin_cxx_libraries ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
list(FILTER _devbin_cxx_libraries INCLUDE REGEX "^(stdc[+][+]|c[+][+]|m)$")

# For a static library that users link: from C too, and into a shared library that exports none of
# it, not even the standard library's templates, which hidden visibility does not reach.
function(_devbin_share_static_library target)
  foreach(library IN LISTS _devbin_cxx_libraries)
    target_link_libraries(${target} INTERFACE "$<$<LINK_LANGUAGE:C>:${library}>")
  endforeach()
  get_target_property(name ${target} OUTPUT_NAME)
  target_link_options(${target} INTERFACE "LINKER:--exclude-libs,lib${name}.a")
endfunction()

# The sources below the current directory, and the unit tests beside them.
function(_devbin_list_sources sources_variable tests_variable)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *.cc)
  set(tests ${sources})
  list(FILTER sources EXCLUDE REGEX "_test\\.cc$")
  list(FILTER tests INCLUDE REGEX "_test\\.cc$")
  set(${sources_variable} ${sources} PARENT_SCOPE)
  set(${tests_variable} ${tests} PARENT_SCOPE)
endfunction()

function(_devbin_add_unit_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  if(NOT _devbin_builds_tests OR NOT arg_SOURCES)
    return()
  endif()
  add_executable(${name} ${arg_SOURCES})
  _devbin_set_unoptimized_defaults(${name})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} GTest::gmock_main rapidcheck)
  add_test(NAME ${name} COMMAND ${name})
endfunction()
