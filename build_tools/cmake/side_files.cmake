# SIDE_FILES. The runtime looks for them from the folder of the binary that holds the pack, so they
# are copied there in the build tree, and by default installed there.

# Sets `result` to the commands that copy them.
function(_devbin_set_up_side_files result)
  set(commands "")
  foreach(host IN LISTS answer_side_file_hosts)
    set(folder "$<TARGET_FILE_DIR:${host}>/${answer_side_file_dir}")
    set(files "$<TARGET_PROPERTY:${library},_DEVBIN_SIDE_FILES>")
    list(APPEND commands COMMAND "${CMAKE_COMMAND}" -E make_directory "${folder}"
         COMMAND "${CMAKE_COMMAND}" -E "$<IF:$<BOOL:${files}>,copy_if_different,true>" "${files}"
                 "${folder}")
  endforeach()
  set(${result} "${commands}" PARENT_SCOPE)
  if(NOT DEFINED answer_side_file_hosts)
    return()
  endif()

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
      install(FILES "${library_folder}/${file}" DESTINATION "${destination}"
              COMPONENT ${library}-${family})
    endif()
  endforeach()
  set_target_properties(${library} PROPERTIES _DEVBIN_SIDE_FILES "${files}")
endfunction()
