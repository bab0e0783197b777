#include "support/version.h"

#include <algorithm>

#include "support/error.h"

namespace devbin {

std::string Version::text() const { return concat(major, '.', minor); }

std::optional<Version> parse_version(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, ".");
  const auto dots = static_cast<size_t>(std::ranges::count(text, '.'));
  if (parts.size() != dots + 1 || parts.size() > 3) return std::nullopt;
  if (!std::ranges::all_of(parts, [](auto part) { return parse_number(part).has_value(); })) {
    return std::nullopt;
  }
  return Version{*parse_number(parts[0]), parts.size() > 1 ? *parse_number(parts[1]) : 0};
}

std::string Driver::text() const {
  if (version == Version{}) return "";
  return family.empty() ? version.text() : concat(family, '-', version.text());
}

Driver parse_driver(std::string_view text) {
  if (text.empty()) return {};
  // NVIDIA's other numbering (535.104) could be mistaken for a very new CUDA release.
  constexpr uint32_t kFirstBranchNumber = 100;
  const size_t dash = text.rfind('-');
  const bool has_family = dash != std::string_view::npos;
  const std::optional<Version> version = parse_version(has_family ? text.substr(dash + 1) : text);
  if (!version || *version == Version{} || version->major >= kFirstBranchNumber) {
    fail(Fault::kUsage, "'", text,
         "' is not a driver release; write the CUDA version that it supports (12.4) or the ROCm "
         "release (rocm-6.3)");
  }
  return {has_family ? lower_case(text.substr(0, dash)) : "", *version};
}

}  // namespace devbin
