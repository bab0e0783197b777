/* devbin's C API: choose a GPU image from a pack, load it, launch its kernels.
 *
 *   devbin_device* device;
 *   devbin_module* module;
 *   devbin_kernel* saxpy;
 *   if (devbin_device_get(NULL, &device) ||
 *       devbin_module_load(device, blas_pack(), "blas", &module) ||
 *       devbin_module_kernel(module, "saxpy", &saxpy)) return puts(devbin_last_error());
 *
 *   devbin_launch_config config = {{blocks, 1, 1}, {256, 1, 1}, 0, NULL};
 *   const void* args[] = {&a, &x, &y, &n};
 *   size_t sizes[] = {sizeof a, sizeof x, sizeof y, sizeof n};
 *   if (devbin_launch(saxpy, &config, args, sizes, 4) ||
 *       devbin_wait(device, NULL)) return puts(devbin_last_error());
 *
 * Every function is safe from any thread, and leaves the caller's current device and context as it
 * found them. The exception is a CUDA green context, which NVIDIA allows on one thread at a time:
 * the caller must serialize the calls on such a device, and not have it current on another thread.
 * No driver is opened before a devbin_device_* call. Structs that the library returns may gain
 * fields at their end, and devbin_status may gain values. */
#ifndef DEVBIN_DEVBIN_H_
#define DEVBIN_DEVBIN_H_

#include <stddef.h>
#include <stdint.h>

/* The static library exports nothing, so that each shared library keeps its own copy. */
#ifdef DEVBIN_BUILDING_SHARED_
#define DEVBIN_API __attribute__((visibility("default")))
#else
#define DEVBIN_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef struct devbin_pack devbin_pack;
typedef struct devbin_image devbin_image;
typedef struct devbin_device devbin_device;
typedef struct devbin_module devbin_module;
typedef struct devbin_kernel devbin_kernel;

/* ---- Results and the log ---- */

typedef enum devbin_status {
  DEVBIN_OK = 0,
  DEVBIN_NO_MATCH = 1,         /* No image of the module runs on the device. */
  DEVBIN_NOT_FOUND = 2,        /* No module, variant, kernel or global has that name. */
  DEVBIN_INVALID_ARGUMENT = 3, /* Also a launch that cannot work. */
  DEVBIN_BAD_PACK = 4,         /* Missing, damaged, or of a later format version. */
  DEVBIN_NO_DRIVER = 5,
  DEVBIN_OLD_DRIVER = 6, /* The driver lacks a function that devbin calls. */
  DEVBIN_NO_DEVICE = 7,
  DEVBIN_DRIVER_ERROR = 8, /* Also a driver that is installed but does not load or start. */
  DEVBIN_SYSTEM_ERROR = 9  /* Out of host memory, threads or files. */
} devbin_status;

/* The message of this thread's last failure; valid until its next one. */
DEVBIN_API const char* devbin_last_error(void);

/* Reports which image each module took, and why. NULL ends it. With no callback, DEVBIN_LOG=1 in
 * the environment sends the same lines to standard error. */
DEVBIN_API void devbin_set_log(void (*callback)(void* user, const char* message), void* user);

/* ---- Packs and images: no driver is involved ---- */

/* An embedded pack needs no opening: NAME_pack() returns it. */
DEVBIN_API devbin_status devbin_pack_open_file(const char* path, devbin_pack** pack);
/* `bytes` is not copied, and must outlive the pack. `side_directory` may be NULL. */
DEVBIN_API devbin_status devbin_pack_open_memory(const void* bytes, size_t size,
                                                 const char* side_directory, devbin_pack** pack);
/* Unloads its modules from every device, and frees an opened pack; release its images first. An
 * embedded pack stays usable: close it before its library is unloaded. */
DEVBIN_API void devbin_pack_close(devbin_pack* pack);

DEVBIN_API devbin_status devbin_pack_image_count(devbin_pack* pack, size_t* count);
DEVBIN_API devbin_status devbin_pack_image(devbin_pack* pack, size_t index, devbin_image** image);

/* The best image of `module` for a device model: "sm_89", "gfx90a:xnack-", "Ascend910B1", or
 * an HSA ISA name such as "amdgcn-amd-amdhsa--gfx942:xnack-".
 * `module` is "name" or "name@variant"; the name may be left out, or `module` be NULL, where the
 * pack has one module. `driver` is "12.4" or "rocm-6.3", or NULL for the newest. */
DEVBIN_API devbin_status devbin_pack_select(devbin_pack* pack, const char* module,
                                            const char* model, const char* driver,
                                            devbin_image** image);

typedef struct devbin_image_info {
  const char* module;
  const char* variant; /* "" where it has none. */
  const char* target;
  const char* format; /* "cubin", "ptx", "hsaco", "ascend" or "host". */
  uint64_t size;
} devbin_image_info;

DEVBIN_API const devbin_image_info* devbin_image_get_info(const devbin_image* image);
/* NULL where the image has no such attribute. */
DEVBIN_API const char* devbin_image_attribute(const devbin_image* image, const char* key);
/* Expands and checks the image, once. The bytes are 64-byte aligned, followed by a NUL, and valid
 * until the image is released. */
DEVBIN_API devbin_status devbin_image_data(devbin_image* image, const void** data);
DEVBIN_API void devbin_image_release(devbin_image* image);

/* ---- Devices: one for each vendor context, never freed ---- */

/* `backend` is "cuda", "hip", "hsa" or "host". With no driver or no device, the count is 0 and the
 * status says which is lacking. */
DEVBIN_API devbin_status devbin_device_count(const char* backend, size_t* count);
/* `name` is "cuda:0", "hip:1", "hsa:0" or "host". A backend's name alone means this thread's
 * current device, else its first. NULL means the first GPU of any backend, else "host". */
DEVBIN_API devbin_status devbin_device_get(const char* name, devbin_device** device);
/* The device for the caller's own CUcontext, HIP device number or hsa_agent_t's handle. */
DEVBIN_API devbin_status devbin_device_from_native(const char* backend, void* native,
                                                   devbin_device** device);

typedef struct devbin_device_info {
  const char* name;    /* "cuda:0" */
  const char* model;   /* "sm_90", "gfx942:sramecc+:xnack-" */
  const char* product; /* "NVIDIA H100 80GB HBM3" */
  const char* driver;  /* "cuda-13.0", "rocm-6.3"; "" where the driver does not say. */
  void* native;        /* As devbin_device_from_native takes it. */
  int loads_generics;  /* 0 where the driver rejects generic code, such as gfx11-generic. */
} devbin_device_info;

DEVBIN_API const devbin_device_info* devbin_device_get_info(const devbin_device* device);

/* As devbin_pack_select, by all that the driver says of this device. It loads nothing. */
DEVBIN_API devbin_status devbin_device_select(devbin_device* device, devbin_pack* pack,
                                              const char* module, devbin_image** image);

/* Any device pointer of the caller's works as well as these. The copies follow the work on the
 * default stream, and return when they are done. */
DEVBIN_API devbin_status devbin_alloc(devbin_device* device, size_t size, void** pointer);
DEVBIN_API devbin_status devbin_free(devbin_device* device, void* pointer);
DEVBIN_API devbin_status devbin_upload(devbin_device* device, void* to, const void* from,
                                       size_t size);
DEVBIN_API devbin_status devbin_download(devbin_device* device, void* to, const void* from,
                                         size_t size);
/* Waits for the launches on `stream`; see devbin_launch_config. */
DEVBIN_API devbin_status devbin_wait(devbin_device* device, void* stream);
/* Makes later copies follow every devbin_launch so far, on any stream. If a launch outside the
 * default stream has had no devbin_wait, this waits for the whole device; otherwise it is free. */
DEVBIN_API devbin_status devbin_wait_other_streams(devbin_device* device);

/* ---- Modules and kernels ---- */

/* Loads the best image that the driver accepts. Later calls return the same module, with no load.
 * An error that is not the image's fault, such as out of memory, fails the call and is not cached.
 * `module` is as for devbin_pack_select. */
DEVBIN_API devbin_status devbin_module_load(devbin_device* device, devbin_pack* pack,
                                            const char* module, devbin_module** loaded);
/* Loads every module and variant that has an image for the device, with all of their kernels. */
DEVBIN_API devbin_status devbin_pack_preload(devbin_device* device, devbin_pack* pack);
/* Ends the module and its kernels for all who hold them. Wait for their launches first. Until
 * the pack is freed, a later call on their handles fails with DEVBIN_INVALID_ARGUMENT, unless they
 * have been loaded again. */
DEVBIN_API void devbin_module_unload(devbin_module* module);

/* Of the image that was loaded. */
DEVBIN_API const devbin_image_info* devbin_module_get_info(const devbin_module* module);
/* Its CUmodule, hipModule_t, hsa_executable_t's handle, or dlopen handle. */
DEVBIN_API void* devbin_module_native(const devbin_module* module);
/* The device address and the size of a global variable; `size` may be NULL. */
DEVBIN_API devbin_status devbin_module_global(devbin_module* module, const char* name,
                                              void** pointer, size_t* size);
/* The kernel lives as long as its module. */
DEVBIN_API devbin_status devbin_module_kernel(devbin_module* module, const char* name,
                                              devbin_kernel** kernel);

/* Its CUfunction, hipFunction_t, HSA kernel object, or host entry point. */
DEVBIN_API void* devbin_kernel_native(const devbin_kernel* kernel);
/* Whether the kernel takes `count` arguments of these sizes. */
DEVBIN_API devbin_status devbin_kernel_check(const devbin_kernel* kernel, const size_t* sizes,
                                             size_t count);

typedef struct devbin_launch_config {
  uint32_t grid[3];      /* In blocks; an unused dimension is 1. */
  uint32_t block[3];     /* In threads; likewise. */
  uint32_t shared_bytes; /* Of dynamic shared memory. */
  void* stream;          /* A CUstream, hipStream_t or hsa_queue_t*; NULL for the default. */
} devbin_launch_config;

/* Starts the kernel. `args` points at each argument's value, which is copied before this returns.
 * `sizes` may be NULL after devbin_kernel_check. */
DEVBIN_API devbin_status devbin_launch(devbin_kernel* kernel, const devbin_launch_config* config,
                                       const void* const* args, const size_t* sizes, size_t count);

#ifdef __cplusplus
}
#endif

#undef DEVBIN_API

#endif /* DEVBIN_DEVBIN_H_ */
