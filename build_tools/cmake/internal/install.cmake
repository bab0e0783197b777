# The installed package: relocatable, with files for CMake and for pkg-config.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_source "${devbin_SOURCE_DIR}/build_tools/cmake")
set(package_directory "${CMAKE_INSTALL_LIBDIR}/cmake/devbin")

install(TARGETS devbin_runtime devbin_builtins EXPORT devbin
        INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(DIRECTORY runtime/include/ TYPE INCLUDE)

set(package_tool "")
if(_devbin_builds_tool)
  install(TARGETS devbin_tool)
  install(FILES "${devbin_BINARY_DIR}/devbin.1" DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
  file(RELATIVE_PATH package_tool "${CMAKE_INSTALL_FULL_LIBDIR}/cmake/devbin"
       "${CMAKE_INSTALL_FULL_BINDIR}/devbin")
endif()

install(EXPORT devbin NAMESPACE devbin:: FILE devbin-targets.cmake DESTINATION "${package_directory}")
get_target_property(runtime_type devbin_runtime TYPE)
set(users_link_codecs OFF)
set(codec_libraries "")
if(runtime_type STREQUAL "STATIC_LIBRARY" AND NOT _devbin_runtime_bundles)
  set(users_link_codecs ON)
  set(codec_libraries " -lzstd -lxxhash")
endif()
configure_file("${package_source}/package/devbin-config.cmake.in" package/devbin-config.cmake @ONLY)
# Every release is backward compatible.
write_basic_package_version_file(package/devbin-config-version.cmake COMPATIBILITY AnyNewerVersion)
file(GLOB functions CONFIGURE_DEPENDS "${package_source}/*.cmake")
install(FILES ${functions} "${package_source}/package/runtime_dependencies.cmake"
              "${devbin_BINARY_DIR}/package/devbin-config.cmake"
              "${devbin_BINARY_DIR}/package/devbin-config-version.cmake"
        DESTINATION "${package_directory}")

file(RELATIVE_PATH include_directory "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
list(TRANSFORM _devbin_cxx_libraries PREPEND -l OUTPUT_VARIABLE cxx_libraries)
list(JOIN cxx_libraries " " cxx_libraries)
set(runtime_libraries "")
if(runtime_type STREQUAL "STATIC_LIBRARY")
  # With no shared library beside it, a plain `pkg-config --libs` has to name all that it needs.
  set(runtime_libraries "${cxx_libraries}${codec_libraries} -ldl -lpthread -Wl,--exclude-libs,libdevbin.a")
endif()
foreach(name devbin devbin-builtins)
  configure_file("${package_source}/package/${name}.pc.in" package/${name}.pc @ONLY)
  install(FILES "${devbin_BINARY_DIR}/package/${name}.pc"
          DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
endforeach()

# A Bazel repository, which finds the tool and the libraries by their relative paths.
if(_devbin_builds_tool)
  foreach(part BINDIR INCLUDEDIR LIBDIR)
    file(RELATIVE_PATH bazel_to_${part} "${CMAKE_INSTALL_FULL_DATADIR}/devbin/bazel"
         "${CMAKE_INSTALL_FULL_${part}}")
  endforeach()
  set(runtime_file libdevbin.a)
  if(runtime_type STREQUAL "SHARED_LIBRARY")
    set(runtime_file libdevbin.so.${devbin_VERSION_MAJOR})
  endif()
  file(GLOB bazel_files CONFIGURE_DEPENDS "${devbin_SOURCE_DIR}/build_tools/bazel/*.bzl")
  foreach(name BUILD.bazel MODULE.bazel installation.bzl)
    configure_file("${package_source}/package/bazel/${name}.in" package/bazel/${name} @ONLY)
    list(APPEND bazel_files "${devbin_BINARY_DIR}/package/bazel/${name}")
  endforeach()
  install(FILES ${bazel_files} DESTINATION "${CMAKE_INSTALL_DATADIR}/devbin/bazel")
endif()

if(PROJECT_IS_TOP_LEVEL)
  install(DIRECTORY docs/ TYPE DOC OPTIONAL)
  set(CPACK_GENERATOR TGZ DEB)
  set(CPACK_SOURCE_IGNORE_FILES "/[.]git/" "/build/")
  set(CPACK_VERBATIM_VARIABLES ON)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_PACKAGE_CONTACT "The devbin developers")
  set(CPACK_PACKAGE_DESCRIPTION "A tool, a runtime and CMake functions for AMD and NVIDIA kernels.")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ${BUILD_SHARED_LIBS})
  if(users_link_codecs)
    set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libzstd-dev, libxxhash-dev")
  endif()
  include(CPack)
endif()
