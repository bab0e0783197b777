/* devbin compiles this C file into each `host` image that has a devbin_image_. See host_abi.h. */
#include <devbin/kernel.h>
#include <stdio.h>

devbin_host_image devbin_image_ = {DEVBIN_WAVE_SIZE, 0, 0, 0};

/* The linker drops this unless a kernel uses it. */
__thread unsigned char devbin_dynamic_shared_[DEVBIN_HOST_SHARED_BYTES]
    __attribute__((aligned(128)));

/* The linker puts these before and after the image's code. */
extern const char __ehdr_start[] __attribute__((visibility("hidden")));
extern const char _etext[] __attribute__((visibility("hidden")));

/* A frame holds its caller's frame and then its return address. The walk ends at the runtime. */
uint64_t devbin_call_path_(void) {
  const uintptr_t address_bits = ((uintptr_t)1 << 39) - 1; /* AArch64 may sign the others. */
  uint64_t path = 0;
  for (void** frame = (void**)__builtin_frame_address(0);; frame = (void**)frame[0]) {
    const uintptr_t offset = ((uintptr_t)frame[1] - (uintptr_t)__ehdr_start) & address_bits;
    if (offset >= (uintptr_t)_etext - (uintptr_t)__ehdr_start) return path;
    path = (path + offset) * 0x9e3779b97f4a7c15u;
  }
}

#ifdef DEVBIN_CHECKED_

DEVBIN_GLOBAL void* devbin_checked_image_(void) { return devbin_dynamic_shared_; }

/* The sources are compiled to call these before each access. They take the place of
 * AddressSanitizer's own, so that the runtime can also look for races, and name the thread.
 * Constructors run before any thread does. */
static void devbin_check_(const void* address, size_t size, bool is_write, const void* code,
                          const void* caller) {
  if (!devbin_first_ || size == 0) return;
  const int depth = devbin_atomic_depth_;
  devbin_atomic_depth_ = 0; /* The call does not return from a fault. */
  devbin_image_.access(devbin_first_, address, size, is_write && depth == 0, code, caller);
  devbin_atomic_depth_ = depth;
}
#define DEVBIN_ACCESS_(size, is_write) \
  devbin_check_(address, size, is_write, __builtin_return_address(0), __builtin_return_address(1))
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
struct devbin_place_ {
  const char* file;
  uint32_t line, column;
  const struct devbin_type_* type;
  const struct devbin_type_* index_type; /* Only for a subscript. */
};

static void devbin_report_(const struct devbin_place_* at, const char* fault) {
  const char* file = at->file + (at->file[0] == '.' && at->file[1] == '/' ? 2 : 0);
  char message[1024];
  snprintf(message, sizeof message, "makes a bad access: %s %s at %s:%u", fault, at->type->name,
           file, at->line);
  devbin_atomic_depth_ = 0;
  devbin_image_.fail(devbin_first_, message);
}

void __ubsan_handle_out_of_bounds(const struct devbin_place_* at, uintptr_t index) {
  const bool is_int = at->index_type->size_and_sign == (5 << 1 | 1);
  char fault[64];
  snprintf(fault, sizeof fault, "index %ld of an array", is_int ? (long)(int)index : (long)index);
  devbin_report_(at, fault);
}

void __ubsan_handle_type_mismatch_v1(const struct devbin_place_* at) {
  devbin_report_(at, "a misaligned address for");
}

#endif
