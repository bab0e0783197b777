// The string operations that names and messages need. The runtime links no formatting library.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace devbin {

template <typename... Parts>
std::string concat(const Parts&... parts) {
  std::string text;
  const auto append = [&text]<typename Part>(const Part& part) {
    if constexpr (std::integral<Part> && !std::same_as<Part, char>) {
      text += std::to_string(part);
    } else {
      text += part;
    }
  };
  (append(parts), ...);
  return text;
}

std::string join(std::span<const std::string> items, std::string_view separator);

/// The non-empty runs of `text` between any of the characters in `separators`.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);

/// ASCII only, so that the locale of the process plays no part.
std::string lower_case(std::string_view text);

/// Whether `names` holds `name`, in any letter case.
bool has_name(std::span<const std::string> names, std::string_view name);

/// Whether `text` is not empty, and holds only lower-case letters, digits and `punctuation`.
bool is_spelled_with(std::string_view text, std::string_view punctuation);

/// Nothing unless all of `text` is a decimal number that fits.
std::optional<uint32_t> parse_number(std::string_view text);

/// "; closest is 'x'" for the name in `known` nearest to `typed`; empty where none is near.
std::string suggest_closest(std::string_view typed, std::span<const std::string> known);

}  // namespace devbin
