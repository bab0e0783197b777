# devbin_add_device_test(NAME <name> COMMAND <program> [<argument>...]
#                        [VENDOR nvidia|amdgpu|host] [TARGETS <selector>...] [DEVICES <count>]
#                        [OPT_IN] [CHECK] [WORKING_DIRECTORY <directory>])
#
# Adds a CTest test that is skipped where its devices are lacking, and otherwise has them to itself.
function(devbin_add_device_test)
  cmake_parse_arguments(PARSE_ARGV 0 arg "OPT_IN;CHECK" "NAME;VENDOR;DEVICES;WORKING_DIRECTORY"
                        "COMMAND;TARGETS")
  set(subject "devbin_add_device_test(${arg_NAME})")
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "${subject}: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  elseif(DEFINED arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "${subject}: no value after ${arg_KEYWORDS_MISSING_VALUES}")
  elseif(NOT DEFINED arg_NAME OR NOT DEFINED arg_COMMAND)
    message(FATAL_ERROR "${subject}: NAME and COMMAND are both needed")
  endif()

  _devbin_map_flags(flags map_files)
  foreach(keyword IN ITEMS VENDOR TARGETS DEVICES)
    if(DEFINED arg_${keyword})
      string(TOLOWER "--${keyword}" flag)
      list(JOIN arg_${keyword} " " value)
      list(APPEND flags ${flag} "${value}")
    endif()
  endforeach()
  if(arg_CHECK)
    list(APPEND flags --check)
  endif()
  set(labels device)
  if(arg_OPT_IN)
    list(APPEND flags --opt-in)
    list(APPEND labels opt_in)
  endif()

  # With no program, the launcher only checks its options.
  _devbin_ask_tool("${subject}" run-device-test ${flags})

  # add_test() resolves a target only as the first word of a command, which is now the launcher.
  set(words $<TARGET_FILE:devbin::tool> run-device-test ${flags} --)
  list(GET arg_COMMAND 0 program)
  if(TARGET "${program}")
    if(CMAKE_CROSSCOMPILING)
      get_property(emulator TARGET "${program}" PROPERTY CROSSCOMPILING_EMULATOR)
      list(APPEND words ${emulator})
    endif()
    # As text, because list() would split an argument that holds a semicolon.
    string(LENGTH "${program}" length)
    string(SUBSTRING "${arg_COMMAND}" ${length} -1 arguments)
    set(arg_COMMAND "$<TARGET_FILE:${program}>${arguments}")
  endif()
  # A list drops an empty argument, so each becomes an expression that gives one.
  string(REGEX REPLACE ";(;|$)" ";$<0:>\\1" arg_COMMAND "${arg_COMMAND}")
  string(REPLACE ";;" ";$<0:>;" arg_COMMAND "${arg_COMMAND}")
  add_test(NAME "${arg_NAME}" COMMAND ${words} ${arg_COMMAND}
           WORKING_DIRECTORY "${arg_WORKING_DIRECTORY}")
  set_tests_properties("${arg_NAME}" PROPERTIES SKIP_RETURN_CODE 77 LABELS "${labels}")
endfunction()
