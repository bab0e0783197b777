#include "build_tools/toolchain/selector_scope.h"

#include <algorithm>

namespace devbin {

bool request_covers(const TargetMap& map, const Request& scope, const Target& target) {
  if (scope.target == target || scope.target.name == target.processor) return true;
  if (!scope.members.empty()) {
    return std::ranges::any_of(
        scope.members, [&](const Request& member) { return request_covers(map, member, target); });
  }
  const Rule rule = map.rule(scope.target);
  if (!list_has_device(rule.serves, target.processor)) return false;
  if (!rule.generic.empty()) return rule.features.empty();
  // One chip under two names, such as sm_101 and sm_110: each serves the other.
  const auto form = [](const Target& of) { return of.name.substr(of.processor.size()); };
  return list_has_device(map.rule(target).serves, scope.target.processor) &&
         (form(scope.target).empty() || form(scope.target) == form(target));
}

bool selectors_cover(const TargetMap& map, std::string_view selectors, const Target& target) {
  return std::ranges::any_of(expand_selectors(map, selectors), [&](const Request& scope) {
    return request_covers(map, scope, target);
  });
}

}  // namespace devbin
