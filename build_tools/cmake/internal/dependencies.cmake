# The system packages that devbin is built with.
include("${CMAKE_CURRENT_LIST_DIR}/../package/runtime_dependencies.cmake")
find_path(DEVBIN_ZSTD_INCLUDE_DIR zstd.h REQUIRED)
find_path(DEVBIN_XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
mark_as_advanced(DEVBIN_ZSTD_INCLUDE_DIR DEVBIN_XXHASH_INCLUDE_DIR)
target_include_directories(devbin::zstd INTERFACE "${DEVBIN_ZSTD_INCLUDE_DIR}")
target_include_directories(devbin::xxhash INTERFACE "${DEVBIN_XXHASH_INCLUDE_DIR}")

# Sets DEVBIN_<NAME>_STATIC_LIBRARY. Further arguments are directories to search first.
function(_devbin_find_static_library name hint)
  string(TOUPPER "DEVBIN_${name}_STATIC_LIBRARY" variable)
  find_library(${variable} NAMES lib${name}.a HINTS ${ARGN})
  mark_as_advanced(${variable})
  if(NOT ${variable})
    message(FATAL_ERROR "devbin needs lib${name}.a; install it, or set ${variable} to its file${hint}")
  endif()
endfunction()

set(_devbin_system_hint ", or link shared libraries with -DDEVBIN_USE_SYSTEM_LIBRARIES=ON")
foreach(name IN ITEMS zstd xxhash)
  if(_devbin_builds_tool)
    _devbin_find_static_library(${name} "")  # The shim always contains these.
  elseif(_devbin_runtime_bundles)
    _devbin_find_static_library(${name} "${_devbin_system_hint}")
  endif()
endforeach()

if(_devbin_builds_tool)
  find_package(PkgConfig REQUIRED)
  # A static library must come before those that it uses.
  pkg_check_modules(devbin_tool_packages REQUIRED IMPORTED_TARGET liblz4 minizip zlib libmd)
  find_package(fmt REQUIRED)
  find_package(nlohmann_json REQUIRED)
  find_package(tomlplusplus REQUIRED)

  # devbin_codecs is every C library that the tool uses.
  add_library(devbin_codecs INTERFACE)
  if(DEVBIN_USE_SYSTEM_LIBRARIES)
    target_link_libraries(devbin_codecs INTERFACE devbin::zstd devbin::xxhash
                                                  PkgConfig::devbin_tool_packages)
    set(_devbin_fmt fmt::fmt)
    set(_devbin_toml tomlplusplus::tomlplusplus)
  else()
    target_include_directories(devbin_codecs SYSTEM INTERFACE "${DEVBIN_ZSTD_INCLUDE_DIR}"
                               "${DEVBIN_XXHASH_INCLUDE_DIR}" ${devbin_tool_packages_INCLUDE_DIRS})
    foreach(name IN LISTS devbin_tool_packages_LIBRARIES ITEMS zstd xxhash)
      _devbin_find_static_library(${name} "${_devbin_system_hint}" ${devbin_tool_packages_LIBRARY_DIRS})
      string(TOUPPER "DEVBIN_${name}_STATIC_LIBRARY" variable)
      target_link_libraries(devbin_codecs INTERFACE "${${variable}}")
    endforeach()
    # Distributions have no static libraries of these two, but their headers hold all of the code.
    set(_devbin_fmt devbin_fmt)  # See support/CMakeLists.txt.
    set(_devbin_toml devbin_toml)  # See targets/CMakeLists.txt.
  endif()
endif()
if(_devbin_builds_tests)
  enable_testing()
  find_package(GTest REQUIRED)
  find_package(rapidcheck REQUIRED)
endif()
