# Programs and libraries that the scenarios run. pytest runs the scenarios themselves.
file(GLOB directories CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */CMakeLists.txt)
foreach(directory IN LISTS directories)
  cmake_path(GET directory PARENT_PATH directory)
  add_subdirectory(${directory})
endforeach()
