# The Python package. A wheel installs it; any other build leaves it in python/, for the tests.
option(DEVBIN_PYTHON "Build the Python package, which needs nanobind" OFF)
if(NOT DEVBIN_PYTHON OR NOT _devbin_builds_tool)
  return()
endif()

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
if(NOT nanobind_ROOT)
  execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
                  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
find_package(nanobind 3.1 CONFIG REQUIRED)

# Before Python 3.12, nanobind's stable ABI needs a second package, so it ignores STABLE_ABI there.
file(GLOB sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" native/*.cc)
nanobind_add_module(devbin_python STABLE_ABI NB_STATIC NB_DOMAIN devbin NB_SUPPRESS_WARNINGS
                    NOMINSIZE PROTECT_STACK ${sources})
_devbin_set_defaults(devbin_python)
target_link_libraries(devbin_python PRIVATE devbin::runtime)
set(package "${devbin_BINARY_DIR}/python/devbin")
set_target_properties(devbin_python PROPERTIES OUTPUT_NAME _native
                      LIBRARY_OUTPUT_DIRECTORY "$<1:${package}>")

if(SKBUILD)
  install(TARGETS devbin_python DESTINATION "${SKBUILD_PLATLIB_DIR}/devbin")
  foreach(name IN ITEMS devbin-config.cmake devbin-config-version.cmake)
    install(FILES forward.cmake DESTINATION "${SKBUILD_PLATLIB_DIR}/devbin/cmake" RENAME ${name})
  endforeach()
else()
  add_custom_target(devbin_python_sources ALL VERBATIM COMMAND "${CMAKE_COMMAND}" -E copy_directory
                    "${CMAKE_CURRENT_SOURCE_DIR}/devbin" "${package}")
  add_dependencies(devbin_python devbin_python_sources)
endif()
