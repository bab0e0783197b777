# The devbin_* functions. They declare inputs and outputs; every decision is the tool's.
# docs/cmake.md describes them.
include_guard(GLOBAL)
cmake_policy(VERSION 3.25...4.1)

include("${CMAKE_CURRENT_LIST_DIR}/tool.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/embedding.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/kernels.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/make_depfiles.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/rules.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/side_files.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/device_test.cmake")
