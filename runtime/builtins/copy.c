#include "span.h"

typedef uint32_t __attribute__((may_alias)) narrow_word;

/* In the widest words for which both ends can be aligned at once. */
DEVBIN_KERNEL void copy(uint8_t* to, const uint8_t* from, uint64_t size) {
  const uint64_t skew = (uint64_t)to ^ (uint64_t)from;
  span parts = {0, 0, 0};
  if (skew % sizeof(wide_word) == 0) {
    parts = split_span(to, size, sizeof(wide_word));
    FOR_EACH_IN_GRID(i, 0, parts.words) {
      ((wide_word*)(to + parts.head))[i] = ((const wide_word*)(from + parts.head))[i];
    }
  } else if (skew % sizeof(narrow_word) == 0) {
    parts = split_span(to, size, sizeof(narrow_word));
    FOR_EACH_IN_GRID(i, 0, parts.words) {
      ((narrow_word*)(to + parts.head))[i] = ((const narrow_word*)(from + parts.head))[i];
    }
  }
  FOR_EACH_IN_GRID(i, 0, parts.head) to[i] = from[i];
  FOR_EACH_IN_GRID(i, parts.tail, size) to[i] = from[i];
}
