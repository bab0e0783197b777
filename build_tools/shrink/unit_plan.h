// Decides what becomes of each unit of a file.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "build_tools/shrink/shrink.h"
#include "build_tools/shrink/units.h"

namespace devbin {

struct UnitPlan {
  /// What replaces the container in the file. Empty if it is unchanged, or moves into the pack.
  std::string container;
  bool moves = false;
  std::vector<DeviceImage> packed;  ///< The images that move, without a module name.
  bool exports_names = false;       ///< The file exports one of its kernels or variables.

  std::string left_because;  ///< Why it is not pruned or not moved, though that was asked for.
  size_t images_before = 0;
  size_t images_after = 0;
  std::set<std::string> served;  ///< The kept devices for which it has an image.
};

/// `may_move` is false for a unit whose runtime the shim cannot stand in front of. `exports` is
/// sorted. Throws kBadInput.
UnitPlan plan_unit(const TargetMap& map, const Unit& unit, const ShrinkOptions& options,
                   bool may_move, const std::vector<std::string_view>& exports);

}  // namespace devbin
