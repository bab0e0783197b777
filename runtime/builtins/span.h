/* How the built-ins share out a range of bytes: a ragged head, whole aligned words, a ragged tail.
 */
#ifndef DEVBIN_BUILTINS_SPAN_H_
#define DEVBIN_BUILTINS_SPAN_H_

#include <devbin/kernel.h>

typedef struct __attribute__((aligned(16), may_alias)) wide_word {
  uint64_t low, high;
} wide_word;

typedef struct span {
  uint64_t head; /* Bytes before the first aligned word. */
  uint64_t words;
  uint64_t tail; /* The offset of the bytes after the last word. */
} span;

static inline DEVBIN_FN span split_span(const void* start, uint64_t size, uint64_t word_size) {
  span parts;
  parts.head = (0 - (uint64_t)start) & (word_size - 1);
  if (parts.head > size) parts.head = size;
  parts.words = (size - parts.head) / word_size;
  parts.tail = parts.head + parts.words * word_size;
  return parts;
}

/* Runs its body with `i` at each of [first, end), spread over the whole grid. */
#define FOR_EACH_IN_GRID(i, first, end)                         \
  for (uint64_t i = (first) + devbin_global_id(0); (i) < (end); \
       (i) += (uint64_t)devbin_block_count(0) * devbin_block_size(0))

#endif /* DEVBIN_BUILTINS_SPAN_H_ */
