# SIDE_FILES. The runtime looks for them from the directory of the binary that holds the pack, so they
# are copied there in the build tree, and by default installed there.

# Sets `result` to the part of the pack's rule that copies them.
function(_devbin_set_up_side_files result)
  set(${result} "" PARENT_SCOPE)
  if(NOT DEFINED answer_side_file_hosts)
    return()
  endif()
  list(GET outputs 0 output)
  set(copy COMMAND devbin::tool cmake-side-files "--rule-output=${output}")
  foreach(host IN LISTS answer_side_file_hosts)
    list(APPEND copy "--to=$<TARGET_FILE_DIR:${host}>/${answer_side_file_dir}")
    _devbin_call_at_end(_devbin_check_side_file_host ${library} ${host})
  endforeach()
  _devbin_forget_dependencies(${library} forget_dependencies)
  set(${result} ${copy} "$<TARGET_PROPERTY:${library},_DEVBIN_SIDE_FILES>" ${forget_dependencies}
                DEPFILE "${library_directory}/depfile" PARENT_SCOPE)

  set(destination "${answer_side_file_destination}")
  if(destination STREQUAL "")
    set(bin "$<IF:$<BOOL:${CMAKE_INSTALL_BINDIR}>,${CMAKE_INSTALL_BINDIR},bin>")
    set(lib "$<IF:$<BOOL:${CMAKE_INSTALL_LIBDIR}>,${CMAKE_INSTALL_LIBDIR},lib>")
    list(GET answer_side_file_hosts 0 host)
    set(is_executable "$<STREQUAL:$<TARGET_PROPERTY:${host},TYPE>,EXECUTABLE>")
    set(destination "$<IF:${is_executable},${bin},${lib}>/${answer_side_file_dir}")
  endif()
  set_target_properties(${library} PROPERTIES _DEVBIN_SIDE_FILE_DESTINATION "${destination}"
                                              _DEVBIN_SIDE_FILES "")
endfunction()

function(_devbin_check_side_file_host library host)
  set(type "")
  if(TARGET ${host})
    get_target_property(type ${host} TYPE)
  endif()
  if(NOT type MATCHES "^(EXECUTABLE|SHARED_LIBRARY|MODULE_LIBRARY)$")
    message(FATAL_ERROR "devbin_add_kernels(${library}): SIDE_FILES: '${host}' is no executable or "
                        "shared library; name the one that ends up holding the pack")
  endif()
endfunction()

# Adds the files of the GPU families that no earlier module of the library had.
function(_devbin_add_side_files)
  get_target_property(destination ${library} _DEVBIN_SIDE_FILE_DESTINATION)
  if(NOT destination)
    return()
  endif()
  get_target_property(files ${library} _DEVBIN_SIDE_FILES)
  foreach(file family IN ZIP_LISTS answer_side_files answer_families)
    if(NOT file IN_LIST files)
      list(APPEND files "${file}")
      install(FILES "${library_directory}/${file}" DESTINATION "${destination}"
              COMPONENT ${library}-${family})
    endif()
  endforeach()
  set_target_properties(${library} PROPERTIES _DEVBIN_SIDE_FILES "${files}")
endfunction()
