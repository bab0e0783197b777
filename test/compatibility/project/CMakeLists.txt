# The modules of ../cases.py with the same settings, and one that only CMake can build.
cmake_minimum_required(VERSION 3.25)
project(compatibility C)
find_package(devbin REQUIRED)
set(here "${CMAKE_CURRENT_SOURCE_DIR}")

devbin_add_kernels(amd PREBUILT_DIR golden/amd
  SOURCES k.c  TARGETS gfx90a:xnack+ exact:gfx1030  EXCLUDES gfx90a:sramecc-
  INCLUDE_DIRECTORIES include
  DEFINITIONS STAGES=1 -DPLAIN "TEXT=\"a b\"" STAGES=2 ROOT=/opt/data
  COMPILE_OPTIONS -ffast-math -include "${here}/extra/forced.h" "-I${here}/extra"
  LINK_OPTIONS --build-id=none "-L${here}/extra"
  CUDA_OPTIONS --use_fast_math  HIP_OPTIONS -DUNUSED  PTXAS_OPTIONS -O2
  CODE_OBJECT_VERSION 5  ATTRIBUTES kind=amd stages=2
  FOR gfx90a CODE_OBJECT_VERSION 4  DEFINITIONS STAGES=4  ATTRIBUTES stages=4
  FOR exact:gfx1030 WAVE_SIZE 64  SOURCES second.c)

devbin_add_kernels(variants PREBUILT_DIR golden/variants
  SOURCES k.c  TARGETS gfx110X-all sm_80 compute_80  EXCLUDES gfx1103 sm_89
  INCLUDE_DIRECTORIES include  WAVE_SIZE 32  PTXAS_OPTIONS -maxrregcount=64
  LINK_OPTIONS --build-id=none  ATTRIBUTES tile=1
  VARIANT small
  VARIANT large DEFINITIONS TILE=128  INCLUDE_DIRECTORIES extra  ATTRIBUTES tile=128
  FOR sm_80 DEFINITIONS TILE=64  INCLUDE_DIRECTORIES extra  COMPILE_OPTIONS -ffast-math)

devbin_add_kernels(cuda PREBUILT_DIR golden/cuda
  SOURCES caller.cu callee.cu  TARGETS sm_75 sm_90 sm_101  SUPPORTS sm_90a sm_101  RELOCATABLE
  COMPILE_OPTIONS -DCOMMON  CUDA_OPTIONS --use_fast_math "--pre-include=${here}/extra/forced.h"
  PTXAS_OPTIONS -O2  LINK_OPTIONS -w
  HIP_OPTIONS -DUNUSED  WAVE_SIZE 32  CODE_OBJECT_VERSION 5)

devbin_add_kernels(hip PREBUILT_DIR golden/hip
  SOURCES k.hip  TARGETS exact:gfx942  RELOCATABLE
  HIP_OPTIONS -nogpulib -nogpuinc -DFOR_HIP  CUDA_OPTIONS -DUNUSED)

devbin_add_kernels(produced PREBUILT_DIR golden/produced
  SOURCES k.ptx  TARGETS compute_80  DEFINITIONS TILE=8  COMPILE_OPTIONS -O1
  PRODUCER sh "${here}/produce.sh" {output} {sources} {target} "a b" {definitions} {options})

set(CONFIGURED 9)
configure_file(config.h.in generated/config.h)
devbin_add_kernels(generated PREBUILT_DIR golden/generated
  SOURCES k.c  TARGETS gfx90a  DEFINITIONS GENERATED $<$<BOOL:1>:FROM_EXPRESSION>
  INCLUDE_DIRECTORIES "${CMAKE_CURRENT_BINARY_DIR}/generated")
target_include_directories(generated PRIVATE include)
