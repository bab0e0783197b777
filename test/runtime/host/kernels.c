#include <devbin/kernel.h>
#include <sched.h>

/* Counts the threads that get past a barrier. While all of them have their stacks, the first one
 * announces the block in flags[0], and stays until flags[1] is set. */
DEVBIN_KERNEL void hold(uint32_t* count, uint32_t* flags) {
  devbin_barrier();
  if (devbin_thread_id(0) == 0) {
    devbin_atomic_add(&flags[0], 1U);
    while (devbin_atomic_add(&flags[1], 0U) == 0) sched_yield();
  }
  devbin_atomic_add(count, 1U);
}
