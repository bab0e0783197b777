/* Passed by value. Its padding and its alignment are what the test is after. */
#pragma once

#include <stdint.h>

typedef struct affine {
  uint8_t negate;
  double scale;
  int16_t offsets[3];
} affine;

/* Aligned as a CUtensorMap is. */
typedef struct __attribute__((aligned(64))) wide_table {
  uint32_t words[32];
} wide_table;
