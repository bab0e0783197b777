# Library targets made of what `devbin embed` writes.

# Makes the static library. The caller adds the command that writes `outputs` and `header`.
function(_devbin_add_embedding_library library directory method outputs_result header_result)
  string(MAKE_C_IDENTIFIER "${library}" id)
  _devbin_host_language(language)
  set(outputs "${directory}/include/${id}.c")
  if(NOT method STREQUAL "array")
    # The C compiler assembles it, so that the project need not enable ASM.
    set(assembly "${directory}/include/${id}_data.S")
    set_source_files_properties("${assembly}" PROPERTIES COMPILE_OPTIONS -xassembler-with-cpp)
    list(APPEND outputs "${assembly}")
  endif()
  set_source_files_properties(${outputs} PROPERTIES LANGUAGE ${language} SKIP_AUTOGEN ON
                              SKIP_PRECOMPILE_HEADERS ON SKIP_UNITY_BUILD_INCLUSION ON
                              SKIP_LINTING ON CXX_SCAN_FOR_MODULES OFF)
  file(MAKE_DIRECTORY "${directory}/include")
  add_library(${library} STATIC ${outputs})
  set_target_properties(${library} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_include_directories(${library} INTERFACE "$<BUILD_INTERFACE:${directory}/include>")
  set(${outputs_result} "${outputs}" PARENT_SCOPE)
  set(${header_result} "${directory}/include/${id}.h" PARENT_SCOPE)
endfunction()

# Appends `word` to the text of an @FILE.
function(_devbin_append_argument text_variable word)
  string(REGEX REPLACE "([\\\\\"])" "\\\\\\1" word "${word}")
  set(${text_variable} "${${text_variable}}\"${word}\" " PARENT_SCOPE)
endfunction()

# Make and Ninja follow symbolic links, so only the time of a link's directory shows them that the
# link now leads to an older file. Appends those directories, for the links in the source tree.
function(_devbin_append_link_directories list_variable path)
  set(all "${${list_variable}}")
  cmake_path(IS_PREFIX CMAKE_SOURCE_DIR "${path}" is_source)
  cmake_path(IS_PREFIX CMAKE_BINARY_DIR "${path}" is_built)
  while(is_source AND NOT is_built AND NOT path STREQUAL CMAKE_SOURCE_DIR)
    cmake_path(GET path PARENT_PATH parent)
    if(IS_SYMLINK "${path}")
      list(APPEND all "${parent}")
    endif()
    set(path "${parent}")
    cmake_path(IS_PREFIX CMAKE_SOURCE_DIR "${path}" is_source)
  endwhile()
  set(${list_variable} "${all}" PARENT_SCOPE)
endfunction()

# devbin_embed_files(<library> FILES <file>... [FLATTEN] [STRIP_PREFIX <prefix>]
#                    [EMBED_METHOD assembly|array])
#
# Makes a static library with a table of any files, which needs no runtime.
function(devbin_embed_files library)
  cmake_parse_arguments(PARSE_ARGV 1 arg "FLATTEN" "STRIP_PREFIX;EMBED_METHOD" "FILES")
  string(TOLOWER "${arg_EMBED_METHOD}" method)
  set(subject "devbin_embed_files(${library})")
  set(keywords "the keywords are FILES, FLATTEN, STRIP_PREFIX and EMBED_METHOD")
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "${subject}: unknown keyword '${arg_UNPARSED_ARGUMENTS}'; ${keywords}")
  elseif(DEFINED arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "${subject}: ${arg_KEYWORDS_MISSING_VALUES} has no value")
  elseif(NOT DEFINED arg_FILES)
    message(FATAL_ERROR "${subject}: give FILES")
  elseif(DEFINED arg_EMBED_METHOD AND NOT method MATCHES "^(assembly|array)$")
    message(FATAL_ERROR "${subject}: EMBED_METHOD '${arg_EMBED_METHOD}' is not assembly or array")
  endif()

  set(directory "${CMAKE_CURRENT_BINARY_DIR}/${library}.devbin")
  string(MAKE_C_IDENTIFIER "${library}" id)
  set(flags --plain --name ${id} -o "${directory}/include")
  if(arg_FLATTEN)
    list(APPEND flags --flatten)
  endif()
  if(DEFINED arg_STRIP_PREFIX)
    list(APPEND flags "--strip-prefix=${arg_STRIP_PREFIX}")
  endif()
  if(DEFINED arg_EMBED_METHOD)
    list(APPEND flags --method=${method})
  endif()

  set(arguments "--\n")
  set(depends "")
  foreach(file IN LISTS arg_FILES)
    _devbin_append_argument(arguments "${file}")
    if(NOT IS_ABSOLUTE "${file}" AND NOT file MATCHES "^[$]<")
      if(NOT EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/${file}")
        message(FATAL_ERROR "${subject}: '${file}' is neither a file nor a keyword (${keywords}). "
                            "If the build generates it, give its full path")
      endif()
      set(file "${CMAKE_CURRENT_SOURCE_DIR}/${file}")
    endif()
    _devbin_append_link_directories(depends "${file}")
    if(EXISTS "${file}" AND file MATCHES "[]\t\n\r\"#$%&'()*:;<=>?[\\^`|]")
      # Make or Ninja cannot spell this name, and both follow links. build_tree.cc has the list too.
      string(MD5 link "${file}")
      file(MAKE_DIRECTORY "${directory}/links")
      file(CREATE_LINK "${file}" "${directory}/links/${link}" SYMBOLIC)
      set(file "${directory}/links/${link}")
    endif()
    list(APPEND depends "${file}")
  endforeach()
  file(GENERATE OUTPUT "${directory}/arguments" CONTENT "${arguments}")

  _devbin_add_embedding_library(${library} "${directory}" "${method}" outputs header)
  add_custom_command(
    OUTPUT ${outputs}
    BYPRODUCTS "${header}"
    COMMAND devbin::tool embed ${flags} "@${directory}/arguments" > "${directory}/embedded"
    COMMAND "${CMAKE_COMMAND}" -E touch ${outputs}
    DEPENDS devbin::tool "${directory}/arguments" ${depends}
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMENT "Embedding the files of ${library}"
    VERBATIM)
endfunction()
