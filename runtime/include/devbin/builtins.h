/* devbin's built-in kernels. Link devbin::builtins.
 *
 * Each call is a launch on `stream` (see devbin_launch_config). Pointers are device pointers of any
 * alignment, and sizes are any number of bytes. The statuses are those of devbin_module_load and
 * devbin_launch; a NULL pointer is DEVBIN_INVALID_ARGUMENT unless the size is 0. */
#ifndef DEVBIN_BUILTINS_H_
#define DEVBIN_BUILTINS_H_

#include <devbin/devbin.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The pattern begins at `to`, and its last repetition is truncated at `size` bytes. */
devbin_status devbin_fill8(devbin_device* device, void* to, size_t size, uint8_t pattern,
                           void* stream);
devbin_status devbin_fill16(devbin_device* device, void* to, size_t size, uint16_t pattern,
                            void* stream);
devbin_status devbin_fill32(devbin_device* device, void* to, size_t size, uint32_t pattern,
                            void* stream);
devbin_status devbin_fill64(devbin_device* device, void* to, size_t size, uint64_t pattern,
                            void* stream);

/* The two ranges must not overlap. */
devbin_status devbin_copy(devbin_device* device, void* to, const void* from, size_t size,
                          void* stream);

/* Writes the device's steady clock, a uint64_t in the device's own ticks, to `to`. */
devbin_status devbin_write_timestamp(devbin_device* device, void* to, void* stream);

/* The built-in kernels' pack, for devbin_pack_preload and devbin_pack_close. */
devbin_pack* devbin_builtins_pack(void);

#ifdef __cplusplus
}
#endif

#endif /* DEVBIN_BUILTINS_H_ */
