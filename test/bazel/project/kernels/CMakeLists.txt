cmake_minimum_required(VERSION 3.25)
project(kernels LANGUAGES C)
find_package(devbin REQUIRED)
devbin_add_kernels(kernels SOURCE_LIST srcs.bzl COMPRESS best LAUNCHERS DEFINITIONS TILE=1
  INCLUDE_DIRECTORIES include ../tile  PREBUILT_DIR prebuilt  TARGETS gfx110X-all sm_90 host
  FOR gfx110X-all WAVE_SIZE 64
  FOR sm_90@large SOURCES tuned.cu
  VARIANT small
  VARIANT large DEFINITIONS TILE=4)
