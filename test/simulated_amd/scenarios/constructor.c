/* WHEN is `constructor` or `destructor`. */
#include <devbin/kernel.h>

#ifndef WHEN
#define WHEN constructor
#endif

DEVBIN_GLOBAL volatile uint32_t state = 1;

__attribute__((WHEN)) static void change_state(void) { state = state * 2; }

DEVBIN_KERNEL void read_state(uint32_t* out) { *out = state; }
