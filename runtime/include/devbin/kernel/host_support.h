/* devbin compiles this C file into each `host` image that has a devbin_image_. See host_abi.h. */
#include <devbin/kernel.h>
#include <stdio.h>

devbin_host_image devbin_image_ = {DEVBIN_WAVE_SIZE, 0, 0, 0};

/* The linker drops this unless a kernel uses it. */
__thread unsigned char devbin_dynamic_shared_[DEVBIN_HOST_SHARED_BYTES]
    __attribute__((aligned(128)));

#ifdef DEVBIN_CHECKED_

DEVBIN_GLOBAL void* devbin_checked_image_(void) { return devbin_dynamic_shared_; }

/* The sources are compiled to call these before each access. They take the place of
 * AddressSanitizer's own, so that the runtime can also look for races, and name the thread.
 * Constructors run before any thread does. */
#define DEVBIN_ACCESS_(size, is_write)                                                  \
  if (devbin_first_)                                                                    \
  devbin_image_.access(devbin_first_, address, size, is_write && !devbin_atomic_depth_, \
                       __builtin_return_address(0), __builtin_return_address(1))
#define DEVBIN_ACCESSES_(suffix, size, ...)                              \
  void __asan_load##suffix(__VA_ARGS__) { DEVBIN_ACCESS_(size, false); } \
  void __asan_store##suffix(__VA_ARGS__) { DEVBIN_ACCESS_(size, true); }

DEVBIN_ACCESSES_(1, 1, void* address)
DEVBIN_ACCESSES_(2, 2, void* address)
DEVBIN_ACCESSES_(4, 4, void* address)
DEVBIN_ACCESSES_(8, 8, void* address)
DEVBIN_ACCESSES_(16, 16, void* address)
DEVBIN_ACCESSES_(N, size, void* address, size_t size)

/* clang turns the copy of a struct into this call. */
void* __asan_memcpy(void* to, const void* from, size_t size) {
  const void* address = from;
  DEVBIN_ACCESS_(size, false);
  address = to;
  DEVBIN_ACCESS_(size, true);
  return __builtin_memmove(to, from, size);
}

/* AddressSanitizer puts no guard around thread-local arrays, so -fsanitize=bounds checks their
 * indices. These are the structs that GCC and clang pass. */
struct devbin_type_ {
  uint16_t kind, size_and_sign;
  char name[1];
};
struct devbin_subscript_ {
  const char* file;
  uint32_t line, column;
  const struct devbin_type_ *array, *index;
};

void __ubsan_handle_out_of_bounds(const struct devbin_subscript_* at, uintptr_t index) {
  const bool is_int = at->index->size_and_sign == (5 << 1 | 1);
  const char* file = at->file + (at->file[0] == '.' && at->file[1] == '/' ? 2 : 0);
  char message[1024];
  snprintf(message, sizeof message, "makes a bad access: index %ld of an array %s at %s:%u",
           is_int ? (long)(int)index : (long)index, at->array->name, file, at->line);
  devbin_image_.fail(devbin_first_, message);
}

#endif
