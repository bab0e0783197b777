# scikit-build-core searches site-packages, but the wheel puts the CMake package in the environment's
# own lib/. This file includes its namesake there.
get_filename_component(_devbin_name "${CMAKE_CURRENT_LIST_FILE}" NAME)
set(_devbin_prefix "${CMAKE_CURRENT_LIST_DIR}")
while(NOT EXISTS "${_devbin_prefix}/lib/cmake/devbin" AND NOT _devbin_prefix STREQUAL "/")
  get_filename_component(_devbin_prefix "${_devbin_prefix}" DIRECTORY)
endwhile()
include("${_devbin_prefix}/lib/cmake/devbin/${_devbin_name}")
unset(_devbin_name)
unset(_devbin_prefix)
