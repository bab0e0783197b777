/* Passed by value. Its padding and its alignment are what the test is after. */
#pragma once

#include <stdint.h>

typedef struct affine {
  uint8_t negate;
  double scale;
  int16_t offsets[3];
} affine;
