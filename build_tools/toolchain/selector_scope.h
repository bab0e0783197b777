// Which targets a setting applies to, when it is given for some selectors only.
#pragma once

#include "targets/selectors.h"

namespace devbin {

/// Whether `target` is what `scope` expands to, or a narrower form of it: sm_90a and compute_90 lie
/// within sm_90, sm_103a within sm_100f, gfx90a:xnack+ within gfx90a, and gfx1100 itself within the
/// selector gfx1100. Later SMs do not lie within compute_80, so that a fallback can have its own.
bool request_covers(const TargetMap& map, const Request& scope, const Target& target);

bool selectors_cover(const TargetMap& map, std::string_view selectors, const Target& target);

}  // namespace devbin
