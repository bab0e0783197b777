# devbin::tool for a subproject or a cross build. The CMake functions ask the tool while the project
# is configured, so it is built now, for the build machine, in a build directory of its own.

function(_devbin_run_bootstrap_step directory)
  set(environment --unset=MAKEFLAGS)
  if(CMAKE_CROSSCOMPILING)
    foreach(name CC CXX CFLAGS CXXFLAGS LDFLAGS CMAKE_TOOLCHAIN_FILE PKG_CONFIG_PATH
                 PKG_CONFIG_LIBDIR PKG_CONFIG_SYSROOT_DIR)
      list(APPEND environment --unset=${name})
    endforeach()
  endif()
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "")
  execute_process(
    COMMAND "${CMAKE_COMMAND}" -E env ${environment} "${CMAKE_COMMAND}" ${arg_UNPARSED_ARGUMENTS}
    RESULT_VARIABLE status OUTPUT_VARIABLE log ERROR_VARIABLE log)
  if(NOT status EQUAL 0)
    message(NOTICE "${log}")
    message(FATAL_ERROR "devbin could not build its tool in ${directory}. Fix the error above, or "
                        "set DEVBIN_EXECUTABLE to an installed devbin")
  endif()
endfunction()

function(_devbin_bootstrap_tool result)
  set(directory "${devbin_BINARY_DIR}/bootstrap")
  set(tool "${directory}/first_stage/devbin")
  if(NOT EXISTS "${tool}")
    message(STATUS "devbin: building the tool, once; DEVBIN_EXECUTABLE skips this")
    # The tool's time goes into compilers and codecs, so it is not worth the wait to optimize it.
    set(settings -DCMAKE_BUILD_TYPE=None -DBUILD_TESTING=OFF -DDEVBIN_INSTALL=OFF
                 -DCMAKE_OPTIMIZE_DEPENDENCIES=ON -DDEVBIN_USE_SYSTEM_LIBRARIES=ON)
    set(inherited CMAKE_MAKE_PROGRAM CMAKE_CXX_COMPILER_LAUNCHER)
    if(NOT CMAKE_CROSSCOMPILING)
      list(APPEND inherited CMAKE_C_COMPILER CMAKE_CXX_COMPILER CMAKE_PREFIX_PATH)
    endif()
    foreach(name IN LISTS inherited)
      string(REPLACE ";" "\\;" value "${${name}}")
      list(APPEND settings "-D${name}=${value}")
    endforeach()
    string(REPLACE " Multi-Config" "" generator "${CMAKE_GENERATOR}")
    _devbin_run_bootstrap_step("${directory}" -S "${devbin_SOURCE_DIR}" -B "${directory}"
                               -G "${generator}" ${settings})
  endif()
  cmake_host_system_information(RESULT jobs QUERY NUMBER_OF_LOGICAL_CORES)
  if("$ENV{CMAKE_BUILD_PARALLEL_LEVEL}")
    set(jobs "$ENV{CMAKE_BUILD_PARALLEL_LEVEL}")
  endif()
  _devbin_run_bootstrap_step("${directory}" --build "${directory}" --target devbin_first_stage -j ${jobs})

  # Rebuilds the tool when another version of devbin is checked out.
  file(GLOB_RECURSE sources build_tools/*.cc build_tools/*.h runtime/*.cc runtime/*.h support/*
       targets/*)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sources})
  set(${result} "${tool}" PARENT_SCOPE)
endfunction()

if(DEVBIN_EXECUTABLE)
  _devbin_import_tool("${DEVBIN_EXECUTABLE}" ${devbin_VERSION})
else()
  _devbin_bootstrap_tool(_devbin_tool)
  _devbin_import_tool("${_devbin_tool}" ${devbin_VERSION})
endif()
