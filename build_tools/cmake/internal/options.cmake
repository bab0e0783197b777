# Which parts of devbin this build makes.

if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_SHARED_LIBS "Build the runtime as a shared library" OFF)
  option(BUILD_TESTING "Build the tests" ON)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
  endif()
elseif(_devbin_enclosing_version STREQUAL "")
  # project() passes its version to an enclosing project that has none.
  foreach(part IN ITEMS "" _MAJOR _MINOR _PATCH _TWEAK)
    unset(CMAKE_PROJECT_VERSION${part} CACHE)
  endforeach()
endif()
option(DEVBIN_INSTALL "Add devbin to the install rules" ${PROJECT_IS_TOP_LEVEL})

# An enclosing project has its own rules for dependencies, and may have no static libraries.
string(COMPARE NOTEQUAL "${CMAKE_SOURCE_DIR}" "${devbin_SOURCE_DIR}" _devbin_is_subproject)
option(DEVBIN_USE_SYSTEM_LIBRARIES "Link the system's shared libraries instead of bundling copies"
       ${_devbin_is_subproject})
set(_devbin_runtime_bundles ON)
if(DEVBIN_USE_SYSTEM_LIBRARIES OR BUILD_SHARED_LIBS)
  set(_devbin_runtime_bundles OFF)
endif()

# Any other build needs a tool that runs here and now: see bootstrap.cmake.
set(_devbin_builds_tool OFF)
set(_devbin_builds_tests OFF)
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_CROSSCOMPILING)
  set(_devbin_builds_tool ON)
  set(_devbin_builds_tests ${BUILD_TESTING})
endif()

set(_devbin_optimizes ON)
set(_devbin_developer_build OFF)
if(CMAKE_BUILD_TYPE MATCHES "^(None|Debug)$")
  set(_devbin_optimizes OFF)
  set(_devbin_developer_build ${_devbin_builds_tests})
endif()
