# devbin_add_kernels(), devbin_add_module() and devbin_find_targets().
#
# The arguments of a call go to the tool as they are, in a file: once now, and once with their
# generator expressions evaluated, for the build. The tool answers with answer_* variables, from
# which rules.cmake makes the rules.

# devbin_add_kernels(<library> [<library keywords>] [<module keywords>])
#
# Makes a static library that holds one pack. With module keywords, the pack has a module that is
# named like the library.
function(devbin_add_kernels library)
  set(module "${library}")
  set(library_directory "${CMAKE_CURRENT_BINARY_DIR}/${library}.devbin")
  set(subject "devbin_add_kernels(${library})")
  _devbin_configure_call(1 --with-library)
  _devbin_add_pack_library()
  if(answer_has_module)
    _devbin_add_module_rules()
  else()
    _devbin_call_at_end(_devbin_check_for_modules ${library})
  endif()
endfunction()

function(_devbin_check_for_modules library)
  get_target_property(modules ${library} _DEVBIN_MODULES)
  if(modules STREQUAL "")
    message(FATAL_ERROR "the library '${library}' has no module; give devbin_add_kernels SOURCES, "
                        "PREBUILT_DIR or IMAGES, or call devbin_add_module")
  endif()
endfunction()

# devbin_add_module(<library> <module> <module keywords>)
#
# Adds a module to the pack of a `devbin_add_kernels` library, from any directory.
function(devbin_add_module library module)
  set(subject "devbin_add_module(${library} ${module})")
  if(TARGET "${library}")
    get_target_property(pack "${library}" DEVBIN_PACK)
  endif()
  if(NOT TARGET "${library}" OR NOT pack)
    message(FATAL_ERROR "${subject}: call devbin_add_kernels(${library}) first")
  endif()
  get_target_property(modules "${library}" _DEVBIN_MODULES)
  if(module IN_LIST modules)
    message(FATAL_ERROR "${subject}: the library already has a module of that name")
  endif()
  get_target_property(library_targets "${library}" _DEVBIN_TARGETS)
  if(NOT library_targets STREQUAL "")
    set(DEVBIN_TARGETS "${library_targets}")
  endif()
  cmake_path(GET pack PARENT_PATH library_directory)
  _devbin_configure_call(2 "")
  _devbin_add_module_rules()
endfunction()

# devbin_find_targets(<variable> <selector>...)
#
# Sets the variable to the selectors for which a compiler is installed.
function(devbin_find_targets variable)
  set(answer "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/devbin_find_targets")
  _devbin_map_flags(map_flags map_files)
  _devbin_toolchain_flags(toolchain_flags compiler_targets)
  _devbin_ask_tool("devbin_find_targets(${variable})" cmake-find-targets "--answer=${answer}"
                   ${map_flags} ${toolchain_flags} -- ${ARGN})
  file(READ "${answer}" found)
  set(${variable} "${found}" PARENT_SCOPE)
endfunction()

# Asks the tool about the calling function's arguments from number `first` on. Beside the answer, it
# sets `module_directory`, `step_flags` for the tool's later steps, and `step_depends` for their rules.
macro(_devbin_configure_call first extra_flag)
  string(ASCII 31 separator)  # Unlike a list, this keeps semicolons and brackets.
  set(call "")
  set(index ${first})
  while(index LESS ARGC)
    string(APPEND call "${ARGV${index}}${separator}")
    math(EXPR index "${index} + 1")
  endwhile()

  string(MD5 module_id "${module}")  # A module's name may be too long for a path.
  string(SUBSTRING "${module_id}" 0 12 module_id)
  set(module_directory "${library_directory}/${module_id}")
  file(WRITE "${module_directory}/call" "${call}")

  _devbin_map_flags(step_flags map_files)
  _devbin_toolchain_flags(toolchain_flags compiler_targets)
  list(APPEND step_flags ${extra_flag} ${toolchain_flags} "--directory=${module_directory}"
       "--library=${library}" "--module=${module}"
       "--source-tree=${CMAKE_SOURCE_DIR}" "--source-tree=${PROJECT_SOURCE_DIR}"
       "--build-tree=${CMAKE_BINARY_DIR}" "--build-tree=${CMAKE_CURRENT_BINARY_DIR}")
  foreach(setting IN ITEMS mode targets)
    string(TOUPPER "DEVBIN_${setting}" variable)
    list(JOIN ${variable} " " value)
    if(NOT value STREQUAL "")
      list(APPEND step_flags "--${setting}=${value}")
    endif()
  endforeach()

  _devbin_ask_tool("${subject}" cmake-configure ${step_flags})
  file(READ "${module_directory}/answer.cmake" answer)  # include() would make it an input of the build.
  cmake_language(EVAL CODE "${answer}")
  if(DEFINED answer_warnings)
    message(WARNING "${subject}: ${answer_warnings}")
  endif()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${answer_configure_depends}
                                                                 ${map_files})
  set(step_depends devbin::tool "${module_directory}/evaluated_call" "${module_directory}/linked_includes"
                   ${map_files} ${answer_depends})
endmacro()
