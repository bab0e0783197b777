// Versions of drivers, toolkits and instruction sets.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace devbin {

struct Version {
  uint32_t major = 0;
  uint32_t minor = 0;

  auto operator<=>(const Version&) const = default;
  std::string text() const;
};

/// Reads "12", "12.4" or "6.3.3"; a patch number is dropped.
std::optional<Version> parse_version(std::string_view text);

/// A release of a vendor's driver. Default-constructed, it means "any", or "not known".
struct Driver {
  std::string family;  ///< "cuda" or "rocm".
  Version version;

  auto operator<=>(const Driver&) const = default;
  /// "cuda-12.4", or empty; parse_driver() reads it back.
  std::string text() const;
};

/// Reads "rocm-6.3", "cuda-12.4", or "12.4", which matches any family.
Driver parse_driver(std::string_view text);

}  // namespace devbin
