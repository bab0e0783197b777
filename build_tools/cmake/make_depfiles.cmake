# CMake's Makefiles read depfiles into files of their own, and get two things wrong for our rules.

# CMake adds each new depfile to the old ones, so that a deleted input would rebuild for ever.
# Sets `result` to a command that prevents it, for a rule of `target`.
function(_devbin_forget_dependencies target result)
  set(${result} "" PARENT_SCOPE)
  if(CMAKE_GENERATOR MATCHES "Makefiles")
    set(${result} COMMAND "${CMAKE_COMMAND}" -E rm -f
        "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${target}.dir/compiler_depend.internal" PARENT_SCOPE)
  endif()
endfunction()

# A library's rules run before their depfiles are read. So after a configure step or a failed build,
# an outdated image would fail the pack, and with that the reading, in every build. This reads first.
function(_devbin_read_dependencies_first library)
  if(NOT CMAKE_GENERATOR MATCHES "Makefiles")
    return()
  endif()
  add_custom_target(${library}-depfiles
    COMMAND "${CMAKE_COMMAND}" -E cmake_depends "${CMAKE_GENERATOR}"
            "${CMAKE_SOURCE_DIR}" "${CMAKE_CURRENT_SOURCE_DIR}"
            "${CMAKE_BINARY_DIR}" "${CMAKE_CURRENT_BINARY_DIR}"
            "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${library}.dir/DependInfo.cmake"
    VERBATIM)
  add_dependencies(${library} ${library}-depfiles)
endfunction()
