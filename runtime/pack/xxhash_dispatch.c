// The faster hash that layout.cc looks for. Only xxHash's shared library has it, so the runtime's
// bundled copy gets it from here.
#ifdef __x86_64__
#include <immintrin.h>
#include <stddef.h>

#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx2"))), apply_to = function)
#else
#pragma GCC push_options
#pragma GCC target("avx2")
#endif

#define XXH_INLINE_ALL
#define XXH_VECTOR 2  // XXH_AVX2
#include <xxhash.h>

static XXH128_hash_t hash_with_avx2(const void* input, size_t size, XXH64_hash_t seed) {
  return XXH3_128bits_withSeed(input, size, seed);
}

#ifdef __clang__
#pragma clang attribute pop
#else
#pragma GCC pop_options
#endif

// From here on, this name is the library's function, which runs on any CPU.
#undef XXH3_128bits_withSeed
XXH128_hash_t XXH3_128bits_withSeed(const void* input, size_t size, XXH64_hash_t seed);

XXH128_hash_t XXH3_128bits_withSeed_dispatch(const void* input, size_t size, XXH64_hash_t seed) {
  return __builtin_cpu_supports("avx2") ? hash_with_avx2(input, size, seed)
                                        : XXH3_128bits_withSeed(input, size, seed);
}
#endif
