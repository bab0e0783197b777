#include <devbin/kernel.h>

/* Takes long enough for any copy that does not wait for it to come first. */
DEVBIN_KERNEL void store_late(uint32_t* out) {
  for (uint32_t i = 0; i < 200000; ++i) (void)*(volatile uint32_t*)&out[*(volatile uint32_t*)out];
  *out = 1;
}
