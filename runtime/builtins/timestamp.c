#include <devbin/kernel.h>

/* For one thread. By bytes, as `to` may have any alignment. */
DEVBIN_KERNEL void timestamp(uint8_t* to) {
  const uint64_t ticks = devbin_timestamp();
  for (unsigned i = 0; i < 8; ++i) to[i] = (uint8_t)(ticks >> i * 8);
}
