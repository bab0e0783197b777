// The part of the CUDA layer that is particular to AMD GPUs.
#pragma once
#pragma GCC system_header

#define __forceinline__ inline __attribute__((always_inline))
// A macro would split the first argument at a template's commas.
constexpr unsigned devbin_thread_bound_(unsigned threads, unsigned = 0, unsigned = 0) {
  return threads;
}
#define __launch_bounds__(...) DEVBIN_LAUNCH_BOUNDS(devbin_thread_bound_(__VA_ARGS__))
#define DEVBIN_ATOMICALLY_(p, operation) operation

// Properties give `threadIdx.x` the type `unsigned`, as templates and printf need.
template <uint32_t (*read)(int)>
struct devbin_ids_ {
  __declspec(property(get = get_x)) unsigned x;
  __declspec(property(get = get_y)) unsigned y;
  __declspec(property(get = get_z)) unsigned z;
  DEVBIN_INLINE_ unsigned get_x() { return read(0); }
  DEVBIN_INLINE_ unsigned get_y() { return read(1); }
  DEVBIN_INLINE_ unsigned get_z() { return read(2); }
  template <typename Vector,
            typename = std::enable_if_t<std::is_same_v<decltype(Vector::z), unsigned>>>
  DEVBIN_FN operator Vector() const {
    return Vector{read(0), read(1), read(2)};
  }
};
static constexpr devbin_ids_<devbin_thread_id> threadIdx{};
static constexpr devbin_ids_<devbin_block_id> blockIdx{};
static constexpr devbin_ids_<devbin_block_size> blockDim{};
static constexpr devbin_ids_<devbin_block_count> gridDim{};

DEVBIN_INLINE_ void __threadfence_block() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup"); }
DEVBIN_INLINE_ void __threadfence_system() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, ""); }
[[noreturn]] DEVBIN_INLINE_ void __trap() { __builtin_trap(); }

extern "C" __device__ int printf(const char* format, ...);
// A message would need HIP's service for calls to the host, which the `hsa` backend lacks.
[[noreturn]] DEVBIN_INLINE_ void __assert_fail(const char*, const char*, unsigned, const char*) {
  __trap();
}

DEVBIN_INLINE_ void* memcpy(void* to, const void* from, size_t size) {
  return __builtin_memcpy(to, from, size);
}
DEVBIN_INLINE_ void* memset(void* to, int byte, size_t size) {
  return __builtin_memset(to, byte, size);
}
DEVBIN_INLINE_ long clock() { return (long)__builtin_readcyclecounter(); }
DEVBIN_INLINE_ long long clock64() { return (long long)__builtin_readcyclecounter(); }

namespace std {
using ::memcpy;
using ::memset;
using ::printf;
}  // namespace std
