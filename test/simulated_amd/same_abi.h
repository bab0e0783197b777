// Whether our declaration of a driver's function is called just as the vendor's is.
#pragma once

#include <cstddef>
#include <type_traits>

template <typename Ours, typename Theirs>
constexpr bool same_abi();

template <typename OurResult, typename... Ours, typename TheirResult, typename... Theirs>
constexpr bool same_signature(OurResult (*)(Ours...), TheirResult (*)(Theirs...)) {
  if constexpr (sizeof...(Ours) == sizeof...(Theirs)) {
    return same_abi<OurResult, TheirResult>() && (same_abi<Ours, Theirs>() && ...);
  }
  return false;
}

/// A pointer to a structure of ours, or to void, matches any: structures are compared by field.
template <typename Ours, typename Theirs>
constexpr bool same_abi() {
  if constexpr (std::is_void_v<Ours> || std::is_void_v<Theirs>) {
    return std::is_void_v<Ours> && std::is_void_v<Theirs>;
  } else if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>) {
    using OurTarget = std::remove_pointer_t<Ours>;
    using TheirTarget = std::remove_pointer_t<Theirs>;
    if constexpr (std::is_function_v<OurTarget>) {
      return same_signature(Ours{}, Theirs{});
    } else if constexpr (std::is_void_v<OurTarget> || std::is_class_v<OurTarget>) {
      return true;
    } else {
      return same_abi<OurTarget, TheirTarget>();
    }
  } else {
    return sizeof(Ours) == sizeof(Theirs) && !std::is_pointer_v<Ours> &&
           !std::is_pointer_v<Theirs> &&
           std::is_floating_point_v<Ours> == std::is_floating_point_v<Theirs>;
  }
}

static_assert(same_abi<int (*)(void*, unsigned*), unsigned (*)(char*, int*)>());
static_assert(!same_abi<int (*)(int), int (*)(long)>());
static_assert(!same_abi<int (*)(int*), int (*)(long*)>());
static_assert(!same_abi<int (*)(int*), int (*)(float*)>());
static_assert(!same_abi<int (*)(int), int (*)(int, int)>());

#define ASSERT_SAME_CONSTANT(ours, value, theirs) \
  static_assert(static_cast<long>(devbin::ours) == static_cast<long>(theirs));

#define ASSERT_SAME_PLACE(Ours, our_field, Theirs, their_field) \
  static_assert(offsetof(Ours, our_field) == offsetof(Theirs, their_field))

#define ASSERT_SAME_FIELD(Ours, Theirs, field)   \
  ASSERT_SAME_PLACE(Ours, field, Theirs, field); \
  static_assert(sizeof(Ours::field) == sizeof(Theirs::field))
