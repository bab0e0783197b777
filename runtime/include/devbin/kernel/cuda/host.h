// The part of the CUDA layer that is particular to the CPU.
#pragma once
#pragma GCC system_header

#define __host__
#define __device__
#define __global__ DEVBIN_CXX_KERNEL_
#define __constant__
// Unlike `static`, this may follow `extern`.
#define __shared__ thread_local
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)
#ifndef __clang__
#define __builtin_assume(condition) ((void)0)
#endif

// `alignas` may follow `__shared__`, but not `thread_local`. The attribute may, but takes no type.
template <size_t bytes>
constexpr size_t devbin_alignment_() {
  return bytes;
}
template <typename T>
constexpr size_t devbin_alignment_() {
  return alignof(T);
}
#define alignas(...) __attribute__((aligned(devbin_alignment_<__VA_ARGS__>())))

#define threadIdx devbin_thread_ids_
#define blockIdx devbin_block_ids_
#define blockDim devbin_block_sizes_
#define gridDim devbin_block_counts_

[[noreturn]] static inline void devbin_fail_(const char* message) {
  devbin_image_.fail(devbin_self_(), message);
  __builtin_unreachable();
}

extern "C" {
[[noreturn]] static inline void devbin_assert_fail_(const char* condition, const char* file,
                                                    unsigned line, const char*) noexcept {
  char message[1024];
  snprintf(message, sizeof message, "fails the assertion '%s' at %s:%u", condition, file, line);
  devbin_fail_(message);
}
}
#define __assert_fail devbin_assert_fail_

[[noreturn]] DEVBIN_INLINE_ void __trap() { devbin_fail_("calls __trap()"); }
DEVBIN_INLINE_ void __threadfence_block() { __atomic_signal_fence(__ATOMIC_SEQ_CST); }
DEVBIN_INLINE_ void __threadfence_system() { devbin_fence(); }
DEVBIN_INLINE_ long long clock64() { return (long long)devbin_timestamp(); }

// The stubs follow the source, but their templates must not see its macros.
#include <devbin/kernel/host_stubs.h>
#include "host_math.h"
