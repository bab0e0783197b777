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
 * found them, apart from devbin_device_enter. NVIDIA allows a green context on one thread at a
 * time: serialize the calls on such a device, and do not have it current on another thread.
 * No driver is opened before a devbin_device_* call. Structs that the library returns may gain
 * fields at their end, and devbin_status may gain values.
 *
 * Statuses are named below without their DEVBIN_ prefix. Besides the errors that it lists, a
 * function may return INVALID_ARGUMENT for a NULL argument or a destroyed context, SYSTEM_ERROR,
 * BAD_PACK if it reads a pack, and DRIVER_ERROR if it calls a driver. */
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
typedef struct devbin_event devbin_event;

/* ---- Results and the log ---- */

typedef enum devbin_status {
  DEVBIN_OK = 0,
  DEVBIN_NO_MATCH = 1,         /* No image of the module runs on the device. */
  DEVBIN_NOT_FOUND = 2,        /* No module, variant, kernel or global has that name. */
  DEVBIN_INVALID_ARGUMENT = 3, /* Also a launch that cannot work. */
  DEVBIN_BAD_PACK = 4,         /* Missing, damaged, or in a newer format. */
  DEVBIN_NO_DRIVER = 5,
  DEVBIN_OLD_DRIVER = 6, /* The driver lacks a function that devbin calls. */
  DEVBIN_NO_DEVICE = 7,
  DEVBIN_DRIVER_ERROR = 8, /* Also a driver that is installed but does not load or start. */
  DEVBIN_SYSTEM_ERROR = 9, /* Out of host memory, threads or files. */
  DEVBIN_UNSUPPORTED = 10  /* The backend or the device cannot do what was asked. */
} devbin_status;

/* The message of this thread's last failure; valid until its next one. */
DEVBIN_API const char* devbin_last_error(void);

/* Reports which image each module uses, and why. NULL removes the callback. With no callback,
 * DEVBIN_LOG=1 in the environment sends the same lines to standard error. */
DEVBIN_API void devbin_set_log(void (*callback)(void* user, const char* message), void* user);

/* ---- Packs and images: no driver is involved ---- */

/* An embedded pack needs no opening: NAME_pack() returns it. Errors: BAD_PACK. */
DEVBIN_API devbin_status devbin_pack_open_file(const char* path, devbin_pack** pack);
/* `bytes` is not copied, and must outlive the pack. `side_directory` may be NULL. */
DEVBIN_API devbin_status devbin_pack_open_memory(const void* bytes, size_t size,
                                                 const char* side_directory, devbin_pack** pack);
/* Unloads its modules from every device, and frees an opened pack; release its images first. An
 * embedded pack stays usable: close it before its library is unloaded. */
DEVBIN_API void devbin_pack_close(devbin_pack* pack);

/* Enumerate the images. Errors: INVALID_ARGUMENT if `index` is not below the count. */
DEVBIN_API devbin_status devbin_pack_image_count(devbin_pack* pack, size_t* count);
DEVBIN_API devbin_status devbin_pack_image(devbin_pack* pack, size_t index, devbin_image** image);

/* The best image of `module` for a device model: "sm_89", "gfx90a:xnack-", "Ascend910B1", or
 * an HSA ISA name such as "amdgcn-amd-amdhsa--gfx942:xnack-".
 * `module` is "name" or "name@variant"; the name may be left out, or `module` be NULL, if the
 * pack has one module. `driver` is "12.4" or "rocm-6.3", or NULL for the newest.
 * Errors: NO_MATCH, NOT_FOUND, and INVALID_ARGUMENT for a bad model, driver or omitted name. */
DEVBIN_API devbin_status devbin_pack_select(devbin_pack* pack, const char* module,
                                            const char* model, const char* driver,
                                            devbin_image** image);

typedef struct devbin_image_info {
  const char* module;
  const char* variant; /* "" if it has none. */
  const char* target;
  const char* format; /* "cubin", "ptx", "hsaco", "ascend" or "host". */
  uint64_t size;
} devbin_image_info;

DEVBIN_API const devbin_image_info* devbin_image_get_info(const devbin_image* image);
/* Returns NULL if the image has no such attribute. */
DEVBIN_API const char* devbin_image_attribute(const devbin_image* image, const char* key);
/* Enumerates the attributes. Returns NULL if `index` is not below their count. */
DEVBIN_API const char* devbin_image_attribute_key(const devbin_image* image, size_t index);
/* Whether `name`, as devbin_module_kernel takes it, fits any of the image's kernels. It reads the
 * image. Errors: as for devbin_image_data. */
DEVBIN_API devbin_status devbin_image_has_kernel(devbin_image* image, const char* name, int* found);
/* Decompresses and verifies the image, once. The bytes are 64-byte aligned, followed by a NUL, and
 * valid until the image is released. Errors: NO_MATCH if its side file is missing. */
DEVBIN_API devbin_status devbin_image_data(devbin_image* image, const void** data);
DEVBIN_API void devbin_image_release(devbin_image* image);

/* ---- Devices: one for each vendor context, never freed ---- */

/* `backend` is "cuda", "hip", "hsa" or "host". On failure the count is 0.
 * Errors: NO_DRIVER, OLD_DRIVER, NO_DEVICE, and INVALID_ARGUMENT for an unknown name. */
DEVBIN_API devbin_status devbin_device_count(const char* backend, size_t* count);
/* `name` is "cuda:0", "hip:1", "hsa:0" or "host". A backend's name alone means this thread's
 * current device, else its first. NULL means the first GPU of any backend, else "host".
 * Errors: as for devbin_device_count. */
DEVBIN_API devbin_status devbin_device_get(const char* name, devbin_device** device);
/* The device for the caller's own CUcontext, HIP device number or hsa_agent_t's handle.
 * Errors: as for devbin_device_count. */
DEVBIN_API devbin_status devbin_device_from_native(const char* backend, void* native,
                                                   devbin_device** device);

typedef struct devbin_device_info {
  const char* name;    /* "cuda:0" */
  const char* model;   /* "sm_90", "gfx942:sramecc+:xnack-" */
  const char* product; /* "NVIDIA H100 80GB HBM3" */
  const char* driver;  /* "cuda-13.0", "rocm-6.3"; "" if the driver does not report it. */
  void* native;        /* As devbin_device_from_native takes it. */
  int loads_generics;  /* 0 if the driver rejects generic code, such as gfx11-generic. */
} devbin_device_info;

DEVBIN_API const devbin_device_info* devbin_device_get_info(const devbin_device* device);

typedef struct devbin_device_limits {
  uint32_t compute_units;    /* NVIDIA's multiprocessors, AMD's compute units, or CPU cores. */
  uint32_t wave_size;        /* The default; an AMD image may be built for the other size. */
  uint32_t shared_per_block; /* In bytes, static and dynamic together. */
  uint32_t shared_per_unit;  /* In bytes, for all the blocks on one compute unit. */
} devbin_device_limits;

DEVBIN_API const devbin_device_limits* devbin_device_get_limits(const devbin_device* device);

/* Makes the device current on this thread, so that the vendor's own calls can use native handles.
 * Pass `*previous` to devbin_device_leave, on the same thread, to restore the caller's context.
 * Pairs may nest. They do nothing for "hsa" and "host".
 * Errors: INVALID_ARGUMENT if a "cuda" device is not the current one when it is left. */
DEVBIN_API devbin_status devbin_device_enter(devbin_device* device, void** previous);
DEVBIN_API devbin_status devbin_device_leave(devbin_device* device, void* previous);

/* Like devbin_pack_select, with this device's model and driver. It loads nothing. */
DEVBIN_API devbin_status devbin_device_select(devbin_device* device, devbin_pack* pack,
                                              const char* module, devbin_image** image);

/* Device memory from any other allocator works too. The copies are synchronous, and wait only for
 * the default stream (for "hsa", devbin's own queue); see devbin_wait_other_streams.
 * Errors: DRIVER_ERROR if a GPU is out of memory, or if an earlier kernel failed. */
DEVBIN_API devbin_status devbin_alloc(devbin_device* device, size_t size, void** pointer);
DEVBIN_API devbin_status devbin_free(devbin_device* device, void* pointer);
DEVBIN_API devbin_status devbin_upload(devbin_device* device, void* to, const void* from,
                                       size_t size);
DEVBIN_API devbin_status devbin_download(devbin_device* device, void* to, const void* from,
                                         size_t size);
/* Waits for the launches on `stream` (see devbin_launch_config). A failed one is DRIVER_ERROR. */
DEVBIN_API devbin_status devbin_wait(devbin_device* device, void* stream);
/* Orders later copies after every devbin_launch so far, on any stream. It does nothing unless a
 * launch or a devbin_stream_copy on a non-default stream has had no devbin_wait. Then "cuda" and
 * "hip" wait for all work on the device, and "hsa" only for devbin's launches.
 * Errors: as for devbin_wait. */
DEVBIN_API devbin_status devbin_wait_other_streams(devbin_device* device);

/* ---- Streams and events: a NULL `stream` is the default one, and your own streams work too ----
 */

/* A CUstream, hipStream_t or hsa_queue_t*, which is not ordered with the default stream. */
DEVBIN_API devbin_status devbin_stream_create(devbin_device* device, void** stream);
/* For a stream from devbin_stream_create, or NULL. The work that is on it still completes. */
DEVBIN_API devbin_status devbin_stream_destroy(devbin_device* device, void* stream);
/* Copies after the stream's earlier work, and before its later work. Each side is host memory or
 * the device's. Leave host memory alone until you have waited for the copy. It may block: always on
 * "hsa" and "host", and elsewhere if host memory is not pinned. */
DEVBIN_API devbin_status devbin_stream_copy(devbin_device* device, void* stream, void* to,
                                            const void* from, size_t size);
/* The stream's later work waits for the event's latest record, if it has one.
 * Errors: INVALID_ARGUMENT if the event belongs to another device. */
DEVBIN_API devbin_status devbin_stream_wait_event(devbin_device* device, void* stream,
                                                  devbin_event* event);

DEVBIN_API devbin_status devbin_event_create(devbin_device* device, devbin_event** event);
DEVBIN_API void devbin_event_destroy(devbin_event* event);
/* Marks the stream's work so far. On "hsa" it waits for that work. */
DEVBIN_API devbin_status devbin_event_record(devbin_event* event, void* stream);
/* Waits on the host for the work that the latest record marked. Errors: as for devbin_wait. */
DEVBIN_API devbin_status devbin_event_wait(devbin_event* event);
/* Waits for both events, and gives the time from `start` to `end`.
 * Errors: INVALID_ARGUMENT if one was never recorded, or if their devices differ. */
DEVBIN_API devbin_status devbin_event_elapsed(devbin_event* start, devbin_event* end,
                                              double* seconds);

/* ---- Modules and kernels ---- */

/* Loads the best image that the driver accepts. Later calls return the same module without loading.
 * An error that the image did not cause, such as out of memory, fails the call and is not cached.
 * `module` and the errors are as for devbin_pack_select, plus DRIVER_ERROR if the driver rejects
 * every matching image, and INVALID_ARGUMENT if "hsa" cannot run the image's constructors. */
DEVBIN_API devbin_status devbin_module_load(devbin_device* device, devbin_pack* pack,
                                            const char* module, devbin_module** loaded);
/* Loads every module and variant that has an image for the device, with all of their kernels.
 * Errors: as for devbin_module_load, except NO_MATCH. */
DEVBIN_API devbin_status devbin_pack_preload(devbin_device* device, devbin_pack* pack);
/* Unloads the module and its kernels for every holder. Wait for their launches first. Until
 * the pack is freed, a later call on their handles fails with DEVBIN_INVALID_ARGUMENT, unless they
 * have been loaded again. */
DEVBIN_API void devbin_module_unload(devbin_module* module);

/* A counted reference, for code that shares a module. It loads as devbin_module_load does. The last
 * release unloads the module, unless a call with no release, or a launcher, has loaded it too. Wait
 * for your launches first. Release every reference before its pack is freed. */
DEVBIN_API devbin_status devbin_module_acquire(devbin_device* device, devbin_pack* pack,
                                               const char* module, devbin_module** acquired);
DEVBIN_API void devbin_module_release(devbin_module* module);

/* An attribute of the image that was loaded; NULL if it has no such attribute. */
DEVBIN_API const char* devbin_module_attribute(const devbin_module* module, const char* key);
/* Describes the image that was loaded. */
DEVBIN_API const devbin_image_info* devbin_module_get_info(const devbin_module* module);
/* Its CUmodule, hipModule_t, hsa_executable_t's handle, or dlopen handle. */
DEVBIN_API void* devbin_module_native(const devbin_module* module);
/* The device address and the size of a global variable; `size` may be NULL. `name` is as for
 * devbin_module_kernel. Errors: NOT_FOUND, and INVALID_ARGUMENT for an ambiguous name. */
DEVBIN_API devbin_status devbin_module_global(devbin_module* module, const char* name,
                                              void** pointer, size_t* size);
/* The kernel lives as long as its module. `name` is its symbol or its C++ name: "lib::gemm<half,
 * 128>", or "scale(float*, int)" for one of several overloads. Namespaces and template arguments
 * may be left out if only one kernel fits.
 * Errors: NOT_FOUND, and INVALID_ARGUMENT if the name is ambiguous, or if "hsa" lacks a service
 * that the kernel uses, such as printf. */
DEVBIN_API devbin_status devbin_module_kernel(devbin_module* module, const char* name,
                                              devbin_kernel** kernel);

/* Enumerate the kernels. Errors: INVALID_ARGUMENT if `index` is not below the count. */
DEVBIN_API devbin_status devbin_module_kernel_count(devbin_module* module, size_t* count);
DEVBIN_API devbin_status devbin_module_kernel_at(devbin_module* module, size_t index,
                                                 devbin_kernel** kernel);

typedef struct devbin_param_info {
  const char* name; /* "" if it is unknown. */
  const char* type; /* "float const*", "unsigned int"; "" if it is unknown. */
  uint32_t offset;
  uint32_t size;
} devbin_param_info;

typedef struct devbin_kernel_info {
  const char* name; /* "lib::gemm<__half, 128>" */
  const char* symbol;
  size_t param_count;
  const devbin_param_info* const* params;
  uint32_t max_threads;         /* 0 if the kernel sets no limit. */
  uint32_t required_block[3];   /* Zeros if any size is allowed. */
  uint32_t required_cluster[3]; /* Likewise. */
} devbin_kernel_info;

DEVBIN_API const devbin_kernel_info* devbin_kernel_get_info(const devbin_kernel* kernel);

/* Its CUfunction, hipFunction_t, HSA kernel object, or host entry point. */
DEVBIN_API void* devbin_kernel_native(const devbin_kernel* kernel);
/* Checks that the kernel takes `count` arguments of these sizes. Errors: INVALID_ARGUMENT. */
DEVBIN_API devbin_status devbin_kernel_check(const devbin_kernel* kernel, const size_t* sizes,
                                             size_t count);

/* How many blocks of this size are resident on one compute unit at once.
 * Errors: INVALID_ARGUMENT for a size beyond the kernel's limits, and UNSUPPORTED on "hsa". */
DEVBIN_API devbin_status devbin_kernel_occupancy(const devbin_kernel* kernel,
                                                 uint32_t block_threads, uint32_t shared_bytes,
                                                 uint32_t* blocks);

typedef struct devbin_launch_config {
  uint32_t grid[3];      /* In blocks; an unused dimension is 1. */
  uint32_t block[3];     /* In threads; likewise. Three zeros mean the kernel's default. */
  uint32_t shared_bytes; /* Dynamic shared memory. 0 means the kernel's default, if it has one. */
  void* stream;          /* A CUstream, hipStream_t or hsa_queue_t*; NULL for the default. */
} devbin_launch_config;

/* Starts the kernel. `args` points at each argument's value, which is copied before this returns.
 * `sizes` may be NULL after devbin_kernel_check.
 * A kernel that was built for one cluster size is launched with it.
 * Errors: INVALID_ARGUMENT for wrong arguments, or a configuration beyond the kernel's limits, and
 * UNSUPPORTED if the device cannot run the kernel's cluster. */
DEVBIN_API devbin_status devbin_launch(devbin_kernel* kernel, const devbin_launch_config* config,
                                       const void* const* args, const size_t* sizes, size_t count);

/* The ids of launch attributes. Later releases may add more. */
enum {
  /* `value` is the size of a cluster, in blocks. The grid must be a multiple of it. */
  DEVBIN_LAUNCH_CLUSTER = 1,
  /* If `value[0]` is 1, all blocks are resident at once, as grid.sync() requires. */
  DEVBIN_LAUNCH_COOPERATIVE = 2,
  /* If `value[0]` is 1, the kernel may start before the previous one on its stream has finished
   * (programmatic dependent launch). It must wait for that kernel before it uses its results. */
  DEVBIN_LAUNCH_DEPENDENT = 3
};

typedef struct devbin_launch_attribute {
  uint32_t id;
  uint32_t value[3];
} devbin_launch_attribute;

/* Like devbin_launch, with attributes. A grid with a dimension of 0 launches nothing, and is OK.
 * Errors: as for devbin_launch; INVALID_ARGUMENT for an unknown or repeated id, a cluster that does
 * not fit the grid or the kernel, or a cooperative grid that is too large; and UNSUPPORTED if the
 * backend or the device cannot honour an attribute. After an error, nothing was launched. */
DEVBIN_API devbin_status devbin_launch_ex(devbin_kernel* kernel, const devbin_launch_config* config,
                                          const devbin_launch_attribute* attributes,
                                          size_t attribute_count, const void* const* args,
                                          const size_t* sizes, size_t count);

/* The static state of one generated launcher; see <devbin/launcher.h>. */
typedef struct devbin_launcher {
  devbin_pack* (*pack)(void);
  const char* module;
  const char* kernel;
  size_t count;
  const size_t* sizes;
  const char* const* types;
  void* cache_[16];
} devbin_launcher;

/* Like devbin_launch_ex, for the launcher's kernel on `device`, which is loaded on first use.
 * `args` is not checked. Errors: also as for devbin_module_load and devbin_module_kernel, and
 * INVALID_ARGUMENT if the image's parameters are not the launcher's. */
DEVBIN_API devbin_status devbin_launcher_launch(devbin_launcher* launcher, devbin_device* device,
                                                const devbin_launch_config* config,
                                                const devbin_launch_attribute* attributes,
                                                size_t attribute_count, const void* const* args);

#ifdef __cplusplus
}
#endif

#undef DEVBIN_API

#endif /* DEVBIN_DEVBIN_H_ */
