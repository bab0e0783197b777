# CMake's Makefiles read depfiles into files of their own, and get two things wrong for our rules.
# The workarounds rely on CMake's internals, so they are used only with CMake 3 and 4.
function(_devbin_needs_make_workarounds result)
  set(${result} OFF PARENT_SCOPE)
  if(CMAKE_GENERATOR MATCHES "Makefiles" AND CMAKE_VERSION VERSION_LESS 5)
    set(${result} ON PARENT_SCOPE)
  endif()
endfunction()

# CMake adds each new depfile to the old ones, so that a deleted input would rebuild for ever.
# Sets `result` to a command that prevents it, for a rule of `target`.
function(_devbin_forget_dependencies target result)
  set(${result} "" PARENT_SCOPE)
  _devbin_needs_make_workarounds(is_needed)
  if(is_needed)
    set(${result} COMMAND "${CMAKE_COMMAND}" -E rm -f
        "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${target}.dir/compiler_depend.internal" PARENT_SCOPE)
  endif()
endfunction()

# A library's rules run before their depfiles are read. So after a configure step or a failed build,
# an outdated image would fail the pack, and with that the reading, in every build. This reads first.
function(_devbin_read_dependencies_first library)
  _devbin_needs_make_workarounds(is_needed)
  if(NOT is_needed)
    if(CMAKE_GENERATOR MATCHES "Makefiles")
      message(WARNING "devbin_add_kernels(${library}): with the Makefiles of CMake ${CMAKE_VERSION}, "
                      "a build may fail on a stale image until it is configured again; use Ninja")
    endif()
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
