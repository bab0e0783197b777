# Checked-in images, so that the project builds with no GPU compiler; the program is plain C.
# After a change to saxpy.c the build fails, until someone who has the compilers runs:
#   cmake --build BUILD_DIR --target blas-update-prebuilt
cmake_minimum_required(VERSION 3.25)
project(prebuilt_only LANGUAGES C)

find_package(devbin REQUIRED)
devbin_add_kernels(blas SOURCES saxpy.c MODE prebuilt PREBUILT_DIR prebuilt
                   TARGETS gfx90a gfx942 gfx110X-all gfx120X-all sm_80 sm_90 compute_75 host)

add_executable(app main.c)
target_link_libraries(app PRIVATE blas)

enable_testing()
add_test(NAME best_device COMMAND app)
