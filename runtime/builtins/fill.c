#include "span.h"

/* Narrower patterns arrive repeated to 8 bytes. Every target is little-endian. */
DEVBIN_KERNEL void fill(uint8_t* to, uint64_t size, uint64_t pattern) {
  const span parts = split_span(to, size, sizeof(wide_word));
  const unsigned turn = (unsigned)(parts.head % 8 * 8);
  wide_word word;
  word.low = word.high = pattern >> turn | pattern << (64 - turn) % 64;

  FOR_EACH_IN_GRID(i, 0, parts.head) to[i] = (uint8_t)(pattern >> i % 8 * 8);
  FOR_EACH_IN_GRID(i, 0, parts.words)((wide_word*)(to + parts.head))[i] = word;
  FOR_EACH_IN_GRID(i, parts.tail, size) to[i] = (uint8_t)(pattern >> i % 8 * 8);
}
