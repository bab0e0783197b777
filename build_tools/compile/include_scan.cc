#include "build_tools/compile/include_scan.h"

#include <algorithm>
#include <optional>

namespace devbin {
namespace {

std::optional<IncludeMention::Kind> mention_kind(std::string_view before) {
  if (before.ends_with("__has_")) return IncludeMention::Kind::kHasInclude;
  if (before.ends_with('.')) return IncludeMention::Kind::kAssembler;
  const size_t last = before.find_last_not_of(" \t");
  if (last != before.npos && before[last] == '#') return IncludeMention::Kind::kInclude;
  return std::nullopt;
}

}  // namespace

std::vector<IncludeMention> scan_includes(std::string_view text) {
  std::vector<IncludeMention> mentions;
  for (size_t at = 0; (at = text.find("inc", at)) != text.npos; ++at) {
    const auto kind = mention_kind(text.substr(0, at));
    if (!kind) continue;
    std::string_view rest = text.substr(at, text.find('\n', at) - at);
    const std::string_view word = rest.substr(0, rest.find_first_of(" \t(\\\"<"));
    if (word != "include" && word != "include_next" && word != "incbin") continue;
    rest.remove_prefix(std::min(rest.find_first_not_of(" \t(\\", word.size()), rest.size()));
    if (!rest.starts_with('"') && !rest.starts_with('<')) continue;
    const size_t end = rest.find_first_of("\\\">", 1);
    if (end != rest.npos && end > 1) {
      mentions.push_back({*kind, std::string(rest.substr(1, end - 1)), rest[0] == '<'});
    }
  }
  return mentions;
}

bool mentions_target_macro(std::string_view text) {
  constexpr std::string_view kMacro = "DEVBIN_TARGET";
  for (size_t at = 0; (at = text.find("DEVBIN", at)) != text.npos; ++at) {
    const std::string_view name =
        text.substr(at, text.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ_", at) - at);
    if (name.starts_with(kMacro) || kMacro.starts_with(name)) return true;
  }
  return false;
}

}  // namespace devbin
