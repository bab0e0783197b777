// Defines the functions that a repacked library calls in place of the runtime's.
#pragma once

#include <cstring>

#include "runtime/shim/repacked_library.h"
#include "runtime/shim/units.h"

/// Begins the definition of what the library imports for `name`.
#define DEVBIN_HOOK(Result, name, ...)                                               \
  extern "C" [[gnu::visibility("default")]] Result hook_##name(__VA_ARGS__) __asm__( \
      DEVBIN_SHIM_PREFIX #name);                                                     \
  Result hook_##name(__VA_ARGS__)

// DEVBIN_WORDS_3(Word) is `Word a0, Word a1, Word a2`, and DEVBIN_WORDS_3() is `a0, a1, a2`.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define DEVBIN_WORDS_1(T) T a0
#define DEVBIN_WORDS_2(T) DEVBIN_WORDS_1(T), T a1
#define DEVBIN_WORDS_3(T) DEVBIN_WORDS_2(T), T a2
#define DEVBIN_WORDS_4(T) DEVBIN_WORDS_3(T), T a3
#define DEVBIN_WORDS_5(T) DEVBIN_WORDS_4(T), T a4
#define DEVBIN_WORDS_6(T) DEVBIN_WORDS_5(T), T a5
#define DEVBIN_WORDS_7(T) DEVBIN_WORDS_6(T), T a6
#define DEVBIN_WORDS_8(T) DEVBIN_WORDS_7(T), T a7
#define DEVBIN_WORDS_9(T) DEVBIN_WORDS_8(T), T a8
#define DEVBIN_WORDS_11(T) DEVBIN_WORDS_9(T), T a9, T a10
// NOLINTEND(bugprone-macro-parentheses)

/// A hook that holds back a call with a handle and `count` more words. `address` is the argument
/// that names the kernel or variable. A function's index is the enumerator `k_NAME`.
#define DEVBIN_REGISTRATION_HOOK(name, count, address)                   \
  DEVBIN_HOOK(void, name, Unit* unit, DEVBIN_WORDS_##count(Word)) {      \
    add_registration(unit, k_##name, address, {DEVBIN_WORDS_##count()}); \
  }

/// A hook that registers the unit of `address`, an expression of `caller` and of the `count`
/// arguments, and then forwards the call.
#define DEVBIN_USE_HOOK(vendor, name, count, address)                                             \
  DEVBIN_HOOK(Word, name, DEVBIN_WORDS_##count(Word)) {                                           \
    const auto caller = reinterpret_cast<Word>(__builtin_return_address(0));                      \
    return forward_call(prepare_call(vendor, address, caller), k_##name, DEVBIN_WORDS_##count()); \
  }

namespace devbin::shim {

template <typename... Words>
Word forward_call(const GpuRuntime* runtime, size_t function, Words... arguments) {
  constexpr Word kErrorNotSupported = 801;  // In CUDA and in HIP.
  if (runtime == nullptr || runtime->functions[function] == nullptr) return kErrorNotSupported;
  return runtime->call<Word>(function, arguments...);
}

/// A field of the caller's struct. A null pointer is left for the runtime to reject.
template <typename Field = Word>
Field read_field(Word pointer, size_t offset) {
  Field field{};
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  if (pointer != 0)
    std::memcpy(&field, reinterpret_cast<const char*>(pointer) + offset, sizeof field);
  return field;
}

/// The kernel in a cudaGraphNodeParams or hipGraphNodeParams, or 0 for another type of node.
inline Word kernel_of_any_node(Word parameters, size_t offset_in_kernel_node) {
  constexpr int kKernelNodeType = 0;
  constexpr size_t kUnionOffset = 16;
  if (read_field<int>(parameters, 0) != kKernelNodeType) return 0;
  return read_field(parameters, kUnionOffset + offset_in_kernel_node);
}

/// Prepares each kernel of an array of cudaLaunchParams or hipLaunchParams, and returns the first.
inline Word prepare_launch_list(const RuntimeVendor& vendor, Word list, Word count, Word caller) {
  constexpr size_t kLaunchSize = 56;
  constexpr int kMaxDevices = 1024;  // The runtime rejects a wrong count without reading the list.
  const auto launches = static_cast<int>(count);
  if (launches <= 0 || launches > kMaxDevices) return 0;
  for (int index = 1; index < launches; ++index) {
    prepare_call(vendor, read_field(list, index * kLaunchSize), caller);
  }
  return read_field(list, 0);
}

}  // namespace devbin::shim
