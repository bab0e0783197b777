# The libraries that the runtime links, for devbin's own build and for users of a static runtime
# that does not bundle them.

function(_devbin_import_library name soname)
  if(TARGET devbin::${name})
    return()
  endif()
  string(TOUPPER "DEVBIN_${name}_LIBRARY" variable)
  # Linking does not need the development package.
  find_library(${variable} NAMES ${name} ${soname})
  mark_as_advanced(${variable})
  if(NOT ${variable})
    message(FATAL_ERROR "devbin needs the ${name} library; install it (lib${name}-dev on Debian), "
                        "or set ${variable} to its file")
  endif()
  add_library(devbin::${name} UNKNOWN IMPORTED)
  set_target_properties(devbin::${name} PROPERTIES IMPORTED_LOCATION "${${variable}}")
endfunction()

_devbin_import_library(zstd libzstd.so.1)
_devbin_import_library(xxhash libxxhash.so.0)
