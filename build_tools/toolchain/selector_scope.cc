#include "build_tools/toolchain/selector_scope.h"

#include <algorithm>

#include "targets/nvidia.h"
#include "targets/text.h"

namespace devbin {
namespace {

bool nvidia_request_covers(const TargetMap& map, const Request& scope, const Target& target) {
  const NvidiaName wide = *parse_nvidia_name(scope.target.name);
  const std::optional<NvidiaName> narrow = parse_nvidia_name(target.name);
  if (!narrow || !list_has_device(map.rule(scope.target).serves, target.processor)) return false;
  if (wide.suffix == "a") return narrow->suffix == "a";
  if (wide.suffix == "f") return !narrow->suffix.empty();
  // One chip may have two names, such as sm_101 and sm_110.
  const NvidiaSm* sm = map.vendor<NvidiaVendor>().find(wide.number);
  return narrow->number == wide.number || (sm != nullptr && sm->same_as == narrow->number);
}

}  // namespace

bool request_covers(const TargetMap& map, const Request& scope, const Target& target) {
  if (scope.target == target) return true;
  if (scope.target.vendor == NvidiaVendor::kName) return nvidia_request_covers(map, scope, target);
  const Rule rule = map.rule(scope.target);
  const std::string modes = map.rule(target).features;
  if (!std::ranges::includes(split(modes, " "), split(rule.features, " "))) return false;
  if (scope.target.processor == target.processor) return true;
  if (scope.members.empty()) return list_has_device(rule.serves, target.processor);
  return std::ranges::any_of(
      scope.members, [&](const Request& member) { return request_covers(map, member, target); });
}

bool selectors_cover(const TargetMap& map, std::string_view selectors, const Target& target) {
  return std::ranges::any_of(expand_selectors(map, selectors), [&](const Request& scope) {
    return request_covers(map, scope, target);
  });
}

}  // namespace devbin
