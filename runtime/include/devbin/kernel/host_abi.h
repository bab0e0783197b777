/* The ABI between a `host` image and its backend. It is private but frozen: packs hold images
 * that were built against it.
 *
 * A host image is a shared object. For each kernel K it exports
 *   const uint32_t devbin_params_K[];  -- the count, then an offset and a size for each parameter
 * and one or both of
 *   void devbin_entry_K(const devbin_host_thread* thread, const void* const* args);
 *   void devbin_loop_K(const devbin_host_thread* first, size_t stride, const void* const* args);
 *
 * The entry runs one thread, and so does the loop if `stride` is 0. Otherwise `first` is the first
 * of a block's threads, which lie `stride` bytes apart, and the loop runs them in order. It returns
 * early, once a thread that has made a callback ends.
 *
 * An image that exports devbin_image_ needs a runtime that sets its callbacks, so it has no
 * entries.
 *
 * One system thread runs one block at a time, so shared memory is thread-local storage. The block's
 * threads take turns on it, and switch only inside the callbacks. */
#ifndef DEVBIN_KERNEL_HOST_ABI_H_
#define DEVBIN_KERNEL_HOST_ABI_H_

#include <stddef.h>
#include <stdint.h>

#define DEVBIN_HOST_LANES 32
#define DEVBIN_HOST_SHARED_BYTES (227 << 10)
/* A checked image cannot be loaded without AddressSanitizer, so search its bytes for this name. */
#define DEVBIN_HOST_CHECKED_SYMBOL "devbin_checked_image_"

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

/* The type of devbin_image_. A checked image also exports void* devbin_checked_image_(void), which
 * returns its thread-local dynamic shared memory. */
typedef struct devbin_host_image {
  uint32_t lanes;
  /* Like `exchange`, among the lanes that pass the same `mask`. It waits for those in the mask. */
  const uint64_t* (*exchange_among)(const devbin_host_thread* self, uint64_t value, uint64_t mask,
                                    uint64_t* active_lanes);
  /* Ends the launch with an error. It does not return. */
  void (*fail)(const devbin_host_thread* self, const char* message);
  /* A checked image calls this before each access to memory. `code` is the address of that access,
   * and `caller` the address that its function returns to. Before a barrier it passes only
   * `caller`. */
  void (*access)(const devbin_host_thread* self, const void* address, size_t size, int is_write,
                 const void* code, const void* caller);
} devbin_host_image;

#endif /* DEVBIN_KERNEL_HOST_ABI_H_ */
