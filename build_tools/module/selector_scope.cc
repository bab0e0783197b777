#include "build_tools/module/selector_scope.h"

#include <algorithm>

namespace devbin {

bool selectors_cover(const TargetMap& map, std::string_view selectors, const Target& target) {
  return std::ranges::any_of(expand_selectors(map, selectors),
                             [&](const Request& scope) { return map.covers(scope, target); });
}

}  // namespace devbin
