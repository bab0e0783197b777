/* The ABI between a `host` image and its backend. It is private but frozen: packs hold images
 * that were built against it.
 *
 * A host image is a shared object. For each kernel K it exports
 *   void devbin_entry_K(const devbin_host_thread* thread, const void* const* args);
 *   const uint32_t devbin_params_K[];  -- the count, then an offset and a size for each parameter.
 *
 * One system thread runs one block at a time, so shared memory is thread-local storage. The block's
 * threads take turns on it, and switch only inside the two callbacks below. */
#ifndef DEVBIN_KERNEL_HOST_ABI_H_
#define DEVBIN_KERNEL_HOST_ABI_H_

#include <stdint.h>

#define DEVBIN_HOST_LANES 32

typedef struct devbin_host_thread {
  uint32_t thread_id[3];
  uint32_t block_id[3];
  uint32_t block_size[3];
  uint32_t block_count[3];
  void* dynamic_shared;
  /* Returns once every thread of the block has called it or ended. */
  void (*barrier)(const struct devbin_host_thread* self);
  /* Returns once every lane of this wave has called it, ended, or reached a barrier. Returns the
   * value of each lane, valid until this thread's next callback, and a bit for each that called. */
  const uint64_t* (*exchange)(const struct devbin_host_thread* self, uint64_t value,
                              uint32_t* active_lanes);
} devbin_host_thread;

#endif /* DEVBIN_KERNEL_HOST_ABI_H_ */
