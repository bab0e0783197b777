/* What generated launchers need. Include NAME_launchers.h, which `devbin embed --launchers` and
 * CMake's LAUNCHERS write, and not this file. See docs/launchers.md.
 *
 *   blas::saxpy(device, {.grid = 4, .block = 256}, 2, x, y, 1024).value();   in C++20
 *   if (blas_saxpy(device, &config, 2.0f, x, y, 1024)) return 1;             in C11
 *
 * Names that end in '_' are private. */
#ifndef DEVBIN_LAUNCHER_H_
#define DEVBIN_LAUNCHER_H_

#ifndef __cplusplus

#include <devbin/devbin.h>
#include <stdbool.h>

#define DEVBIN_LAUNCHER_FUNCTION_ __attribute__((unused)) static inline
#define DEVBIN_LAUNCHER_NULL_ NULL

/* Each gives its argument, or a compile error if the argument has another kind of type. */
#define DEVBIN_INTEGER_(x) ((x) | 0)
#define DEVBIN_FLOATING_(x) __extension__ _Generic((x), float: (x), double: (x))
#define DEVBIN_POINTER_(x, T) __extension__ _Generic((x), T*: (x), void*: (x))
#define DEVBIN_CONST_POINTER_(x, T) \
  __extension__ _Generic((x), T*: (x), T const*: (x), void*: (x), void const*: (x))
#define DEVBIN_NOT_FLOATING_(x) \
  ((void)sizeof(char[__extension__ _Generic((x), float: -1, double: -1, default: 1)]), (x))
#define DEVBIN_UNTYPED_(x, size) ((void)sizeof(char[sizeof(x) == (size) ? 1 : -1]), &(x))
#define DEVBIN_SAME_SIZE_(T, size) \
  __extension__ _Static_assert(sizeof(T) == (size), "the kernel has another size for " #T)

#else

#include <concepts>
#include <devbin/devbin.hpp>

#define DEVBIN_LAUNCHER_FUNCTION_ [[gnu::visibility("hidden")]] inline
#define DEVBIN_LAUNCHER_NULL_ nullptr

namespace devbin {
inline namespace v1 {
namespace detail {

template <typename T>
concept Integer = std::integral<T> && !std::same_as<T, bool>;

/// Whether both are the same number. Unlike std::cmp_equal, it takes characters and bool.
template <typename A, typename B>
constexpr bool same_number(A a, B b) {
  return static_cast<A>(b) == a && static_cast<B>(a) == b && (a < A{}) == (b < B{});
}

/// Selects the launcher of one instance. An enumerator must have the same type.
template <auto kGiven, auto kWanted>
inline constexpr bool kSameValue = [] {
  using Given = decltype(kGiven);
  using Wanted = decltype(kWanted);
  if constexpr (std::same_as<Given, Wanted>) {
    return kGiven == kWanted;
  } else if constexpr (Integer<Given> && Integer<Wanted>) {
    return same_number(kGiven, kWanted);
  } else {
    return false;
  }
}();

}  // namespace detail

/// A struct or an enumerator: exactly that type.
template <typename T, size_t kSize>
class Argument {
 public:
  Argument(const T& value) : value_(&value) {
    static_assert(sizeof(T) == kSize, "the kernel has another size for this type");
    static_assert(std::is_trivially_copy_constructible_v<T> || std::is_standard_layout_v<T>,
                  "arguments are copied as bytes");
  }
  template <typename Other>
  Argument(const Other&) = delete;

  const void* address() const { return value_; }

 private:
  const T* value_;
};

/// A pointer that converts to `T*`, or a Buffer.
template <typename T, size_t kSize>
class Argument<T*, kSize> {
 public:
  Argument(std::nullptr_t) {}
  template <typename Pointee>
    requires std::convertible_to<Pointee*, T*>
  Argument(Pointee* value) : value_(value) {}
  template <typename Element>
    requires std::convertible_to<Element*, T*>
  Argument(const Buffer<Element>& buffer) : value_(buffer.data()) {}

  const void* address() const { return static_cast<const void*>(&value_); }

 private:
  T* value_ = nullptr;
};

/// Any integer. The launch fails if `T` cannot hold its value.
template <detail::Integer T, size_t kSize>
class Argument<T, kSize> {
 public:
  template <detail::Integer Given>
  constexpr Argument(Given value)
      : value_(static_cast<T>(value)), fits_(detail::same_number(value, value_)) {}
  template <typename Given>
    requires std::is_enum_v<Given> && std::convertible_to<Given, T>
  constexpr Argument(Given value) : Argument(static_cast<std::underlying_type_t<Given> >(value)) {}

  const void* address() const { return fits_ ? &value_ : nullptr; }

 private:
  T value_;
  bool fits_;
};

template <size_t kSize>
class Argument<bool, kSize> {
 public:
  constexpr Argument(std::same_as<bool> auto value) : value_(value) {}

  const void* address() const { return &value_; }

 private:
  bool value_;
};

/// A float or a double, or an integer constant. An integer variable is more likely a mistake.
template <std::floating_point T, size_t kSize>
class Argument<T, kSize> {
 public:
  constexpr Argument(std::floating_point auto value) : value_(static_cast<T>(value)) {}
  consteval Argument(detail::Integer auto constant) : value_(static_cast<T>(constant)) {}

  const void* address() const { return &value_; }

 private:
  T value_;
};

/// For a parameter whose type is unknown: any value of its size.
template <size_t kSize>
class UntypedArgument {
 public:
  template <typename T>
    requires(sizeof(T) == kSize && std::is_trivially_copyable_v<T> && !std::is_array_v<T>)
  UntypedArgument(const T& value) : value_(static_cast<const void*>(&value)) {}
  template <typename Element>
    requires(kSize == sizeof(Element*))
  UntypedArgument(const Buffer<Element>& buffer) : pointer_(buffer.data()) {}

  const void* address() const { return value_ ? value_ : static_cast<const void*>(&pointer_); }

 private:
  const void* value_ = nullptr;
  const void* pointer_ = nullptr;
};

namespace detail {

[[gnu::visibility("hidden"), gnu::cold, gnu::noinline]] inline Result<> out_of_range(
    const devbin_launcher& launcher, size_t index) {
  const std::string message = "kernel '" + std::string(launcher.kernel) + "': argument " +
                              std::to_string(index + 1) + " is out of range for " +
                              launcher.types[index];
  return Error(DEVBIN_INVALID_ARGUMENT, message.c_str());
}

/// Inlined, so that the checks of constant arguments and options cost nothing.
template <typename... Arguments>
[[gnu::visibility("hidden"), gnu::always_inline]] inline Result<> launch_through(
    devbin_launcher* launcher, Device device, const LaunchOptions& options,
    const Arguments&... arguments) {
  const std::array<const void*, sizeof...(Arguments)> addresses = {arguments.address()...};
  size_t fitting = 0;
  if (!((arguments.address() != nullptr && ++fitting != 0) && ...))
    return out_of_range(*launcher, fitting);
  return result(with_options(options, [&](auto... how) {
    return devbin_launcher_launch(launcher, device.handle(), how..., addresses.data());
  }));
}

}  // namespace detail
}  // namespace v1
}  // namespace devbin

#endif /* __cplusplus */
#endif /* DEVBIN_LAUNCHER_H_ */
