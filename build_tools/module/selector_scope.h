// Which targets a setting applies to, when it is given for some selectors only.
#pragma once

#include "targets/selectors.h"

namespace devbin {

/// Whether the map covers() `target` with any of the selectors.
bool selectors_cover(const TargetMap& map, std::string_view selectors, const Target& target);

}  // namespace devbin
