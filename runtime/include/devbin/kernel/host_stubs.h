// What the entry stubs of C++ kernels for `host` are made of. See host_abi.h.
#ifndef DEVBIN_KERNEL_HOST_STUBS_H_
#define DEVBIN_KERNEL_HOST_STUBS_H_
#pragma GCC system_header

#include <devbin/kernel.h>

#include <utility>

template <typename Param>
union devbin_argument_ {
  Param value;
  explicit devbin_argument_(const void* from) {
    __builtin_memcpy((void*)&value, from, sizeof value);
  }
  ~devbin_argument_() {}
};

// As a member of a static kernel's stub it would have no linkage, and could not be exported.
template <size_t count>
struct devbin_table_ {
  uint32_t words[1 + 2 * count];
};

template <auto kernel, typename... Params>
struct devbin_stub_ {
  using Table = devbin_table_<sizeof...(Params)>;

  static constexpr Table table() {
    const uint32_t sizes[] = {sizeof(Params)..., 0};
    const uint32_t alignments[] = {alignof(Params)..., 0};
    Table result = {{sizeof...(Params)}};
    for (uint32_t i = 0, offset = 0; i != sizeof...(Params); offset += sizes[i++]) {
      offset = (offset + alignments[i] - 1) / alignments[i] * alignments[i];
      result.words[1 + 2 * i] = offset;
      result.words[2 + 2 * i] = sizes[i];
    }
    return result;
  }

  DEVBIN_INLINE_ void loop_with(const devbin_host_thread* first, size_t stride,
                                const devbin_argument_<Params>&... arguments) {
    DEVBIN_LOOP_(first, stride, kernel(arguments.value...))
  }

  template <size_t... index>
  DEVBIN_INLINE_ void loop(const devbin_host_thread* first, size_t stride, const void* const* args,
                           std::index_sequence<index...>) {
    loop_with(first, stride, devbin_argument_<Params>(args[index])...);
  }

  using Indices = std::index_sequence_for<Params...>;
};

template <auto kernel, typename... Params>
devbin_stub_<kernel, Params...> devbin_stub_of_(void (*)(Params...));

// The last argument is the kernel's address, and `symbol` the name that the image gives it.
#define DEVBIN_STUB_(number, symbol, ...)                                                     \
  using devbin_stub_##number = decltype(devbin_stub_of_<__VA_ARGS__>(__VA_ARGS__));           \
  extern DEVBIN_GLOBAL const devbin_stub_##number::Table devbin_params_##number __asm__(      \
      "devbin_params_" symbol);                                                               \
  const devbin_stub_##number::Table devbin_params_##number = devbin_stub_##number::table();   \
  DEVBIN_GLOBAL void devbin_loop_##number(const devbin_host_thread*, size_t,                  \
                                          const void* const*) __asm__("devbin_loop_" symbol); \
  __attribute__((flatten)) void devbin_loop_##number(                                         \
      const devbin_host_thread* devbin_first_given_, size_t devbin_stride_given_,             \
      const void* const* devbin_args_given_) {                                                \
    devbin_stub_##number::loop(devbin_first_given_, devbin_stride_given_, devbin_args_given_, \
                               devbin_stub_##number::Indices{});                              \
  }

#endif  // DEVBIN_KERNEL_HOST_STUBS_H_
