# The build rules of a kernel library. These functions read the variables that
# _devbin_configure_call() has set. Modules may come later and from other directories, so the
# library's rule learns of them through its properties.

function(_devbin_add_pack_library)
  string(MAKE_C_IDENTIFIER "${library}" id)
  set(pack "${library_directory}/${library}.dbpack")
  _devbin_add_embedding_library(${library} "${library_directory}" "${answer_embed_method}" outputs header)
  if(NOT "--standalone" IN_LIST answer_embed_flags)
    target_link_libraries(${library} INTERFACE devbin::runtime)
  elseif(NOT answer_embed_method STREQUAL "array")
    list(APPEND header "${library_directory}/include/${id}_data.bin")
  endif()
  set_target_properties(${library} PROPERTIES DEVBIN_PACK "${pack}" _DEVBIN_MODULES ""
                                              _DEVBIN_REQUIRED "${answer_required}"
                                              _DEVBIN_TARGETS "${answer_default_targets}")
  file(GENERATE OUTPUT "${library_directory}/pack_arguments"
       CONTENT "$<TARGET_PROPERTY:${library},_DEVBIN_PACK_ARGUMENTS>")

  _devbin_map_flags(map_flags map_files)
  set(check_coverage "")
  if(DEFINED answer_required)
    set(check_coverage COMMAND devbin::tool coverage "${pack}" "--require=${answer_required}"
                               ${map_flags})
  endif()
  _devbin_set_up_side_files(copy_side_files)
  if("--launchers" IN_LIST answer_embed_flags)
    list(APPEND header "${library_directory}/include/${id}_launchers.h")
  endif()
  # The pack is no output: Make would delete it, and with it what need not be compressed again.
  add_custom_command(
    OUTPUT ${outputs}
    BYPRODUCTS ${header} "${pack}"
    COMMAND devbin::tool pack @pack_arguments -o "${pack}" ${answer_pack_flags} ${map_flags}
    ${check_coverage}
    COMMAND devbin::tool embed "${pack}" --name ${id} -o include ${answer_embed_flags} ${map_flags}
            > embedded
    ${copy_side_files}
    COMMAND "${CMAKE_COMMAND}" -E touch ${outputs}
    DEPENDS devbin::tool "${library_directory}/pack_arguments"
            "$<TARGET_PROPERTY:${library},_DEVBIN_IMAGES>"
    WORKING_DIRECTORY "${library_directory}"
    COMMENT "Packing and embedding ${library}"
    COMMAND_EXPAND_LISTS VERBATIM)
  cmake_language(EVAL CODE "cmake_language(DEFER CALL _devbin_review_own_sources ${library})")
  _devbin_read_dependencies_first(${library})
endfunction()

# Of the files that the project adds with target_sources(), generated headers must precede the
# images, and CMake would skip device sources in silence.
function(_devbin_review_own_sources library)
  set(library_directory "${CMAKE_CURRENT_BINARY_DIR}/${library}.devbin")
  get_target_property(sources ${library} SOURCES)
  get_property(header_sets TARGET ${library} PROPERTY HEADER_SETS)
  foreach(name IN LISTS header_sets)
    get_property(headers TARGET ${library} PROPERTY HEADER_SET_${name})
    list(APPEND sources ${headers})
  endforeach()
  list(FILTER sources EXCLUDE REGEX "[$]<")
  set(generated "")
  foreach(source IN LISTS sources)
    if(source MATCHES "[.](cu|hip|ll|bc|ptx)$")
      get_source_file_property(language "${source}" LANGUAGE)
      if(NOT language)
        message(FATAL_ERROR "devbin_add_kernels(${library}): nothing would compile '${source}', "
                            "which target_sources() added; list it after SOURCES in the call")
      endif()
    endif()
    get_source_file_property(is_generated "${source}" GENERATED)
    cmake_path(IS_PREFIX library_directory "${source}" is_ours)
    if(is_generated AND NOT is_ours)
      get_source_file_property(path "${source}" LOCATION)
      list(APPEND generated "${path}")
    endif()
  endforeach()
  if(generated)
    add_custom_target(${library}-generated-sources DEPENDS ${generated})
    add_dependencies(${library} ${library}-generated-sources)
  endif()
endfunction()

function(_devbin_add_module_rules)
  set_property(TARGET ${library} APPEND PROPERTY _DEVBIN_MODULES "${module}")
  if(CMAKE_CROSSCOMPILING AND NOT CMAKE_C_COMPILER AND answer_images MATCHES "(^|;)host")
    message(FATAL_ERROR "${subject}: host images need the C cross compiler; enable the language C")
  endif()
  _devbin_host_language(language)
  set(once CONDITION "$<COMPILE_LANGUAGE:${language}>" TARGET ${library})
  file(GENERATE OUTPUT "${module_directory}/evaluated_call" CONTENT "${call}" ${once})
  file(GENERATE OUTPUT "${module_directory}/linked_includes"
       CONTENT "$<TARGET_PROPERTY:${library},INCLUDE_DIRECTORIES>" ${once})

  get_target_property(library_binary_dir ${library} BINARY_DIR)
  set(carrier ${library})
  if(NOT library_binary_dir STREQUAL CMAKE_CURRENT_BINARY_DIR)
    set(carrier ${library}-images-${module_id})  # Only a target of this directory can run its rules.
  endif()
  _devbin_forget_dependencies(${carrier} forget_dependencies)

  set(outputs "")
  set(pack_arguments "")
  if(NOT DEFINED answer_images)
    get_target_property(required ${library} _DEVBIN_REQUIRED)
    if(required)
      message(FATAL_ERROR "${subject}: the module has no image, and REQUIRE asks for ${required}")
    endif()
    _devbin_append_argument(pack_arguments "${module}=${module_id}/none")
  endif()
  foreach(image directory is_compiled IN ZIP_LISTS answer_images answer_image_directories
                                                answer_image_is_compiled)
    set(manifest "${module_directory}/${directory}/manifest.json")
    set(comment "Taking the prebuilt ${image} image of ${module}")
    set(compilers "")
    if(is_compiled)
      set(comment "Building the ${image} image of ${module}")
      set(compilers ${compiler_targets})
    endif()
    add_custom_command(
      OUTPUT "${manifest}"
      COMMAND devbin::tool cmake-image "--image=${directory}" ${step_flags}
      ${forget_dependencies}
      DEPENDS "${module_directory}/${directory}/job.json" ${step_depends} ${compilers}
      DEPFILE "${module_directory}/${directory}/depfile"
      WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
      COMMENT "${comment}"
      VERBATIM)
    list(APPEND outputs "${manifest}")
    _devbin_append_argument(pack_arguments "${module}=${module_id}/${directory}")
  endforeach()
  set_property(TARGET ${library} APPEND PROPERTY _DEVBIN_IMAGES ${outputs})
  set(stamp "")
  if(CMAKE_EXPORT_COMPILE_COMMANDS AND ON IN_LIST answer_image_is_compiled)
    _devbin_add_compile_commands_rule(stamp)
  endif()
  set_property(TARGET ${library} APPEND_STRING PROPERTY _DEVBIN_PACK_ARGUMENTS "${pack_arguments}")

  if(carrier STREQUAL library)
    target_sources(${library} PRIVATE ${stamp})
  else()
    _devbin_add_module_target(${carrier} DEPENDS ${outputs} ${stamp})
    add_dependencies(${library} ${carrier})
  endif()
  if(DEFINED answer_updated_directory)
    _devbin_add_update_target()
  endif()
  _devbin_add_side_files()
endfunction()

# A custom target that, like the library, comes after the targets that generate its headers.
function(_devbin_add_module_target name)
  add_custom_target(${name} ${ARGN})
  _devbin_call_at_end(_devbin_copy_dependencies ${name} ${library})
endfunction()

# Calls a function on names of targets, once every directory has been read.
function(_devbin_call_at_end)
  list(JOIN ARGN " " words)  # A deferred call would expand its variables too late.
  cmake_language(EVAL CODE "cmake_language(DEFER DIRECTORY \"\${CMAKE_SOURCE_DIR}\" CALL ${words})")
endfunction()

function(_devbin_copy_dependencies name library)
  get_property(linked TARGET ${library} PROPERTY LINK_LIBRARIES)
  get_property(added TARGET ${library} PROPERTY MANUALLY_ADDED_DEPENDENCIES)
  foreach(dependency IN LISTS linked added)
    string(FIND "${dependency}" "${library}-images-" position)
    if(TARGET "${dependency}" AND NOT position EQUAL 0)
      add_dependencies(${name} ${dependency})
    endif()
  endforeach()
endfunction()

function(_devbin_add_update_target)
  set(property "_DEVBIN_OWNER_OF_${answer_updated_directory}")
  get_property(owner GLOBAL PROPERTY "${property}")
  if(owner)
    message(FATAL_ERROR "${subject}: PREBUILT_DIR '${answer_updated_directory}' is also that of "
                        "${owner}, and each would replace the other's images; give each module a "
                        "directory of its own")
  endif()
  set_property(GLOBAL PROPERTY "${property}" "${subject}")
  _devbin_add_module_target(${library}-update-prebuilt-${module_id}
    COMMAND devbin::tool cmake-update ${step_flags}
    DEPENDS ${step_depends} ${compiler_targets}
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMENT "Updating the prebuilt images of ${module}"
    VERBATIM)
  if(NOT TARGET ${library}-update-prebuilt)
    add_custom_target(${library}-update-prebuilt)
  endif()
  add_dependencies(${library}-update-prebuilt ${library}-update-prebuilt-${module_id})
endfunction()

# CMake has no way to add entries, and rewrites the file whenever it generates the build.
function(_devbin_add_compile_commands_rule result)
  set(database "${CMAKE_BINARY_DIR}/compile_commands.json")
  set(stamp "${module_directory}/compile_commands.stamp")
  add_custom_command(
    OUTPUT "${stamp}"
    COMMAND devbin::tool cmake-compile-commands "--database=${database}" ${step_flags}
    COMMAND "${CMAKE_COMMAND}" -E touch "${stamp}"
    DEPENDS "${database}" ${step_depends} ${compiler_targets}
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMENT "Adding ${module} to compile_commands.json"
    VERBATIM)
  set(${result} "${stamp}" PARENT_SCOPE)
endfunction()
