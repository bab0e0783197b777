/* The types that the kernels and their host programs share. */
#ifndef PARAMS_H_
#define PARAMS_H_

typedef struct affine {
  float scale;
  int offset;
} affine;

#ifdef __cplusplus
namespace lib {
// NOLINTNEXTLINE(performance-enum-size): stand_ins.c has the size of an int.
enum class Mode { kAdd, kSet };
}  // namespace lib
#endif

#endif
