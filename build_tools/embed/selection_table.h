// The answers of the matching rule (targets/match.h) as a table, for code that cannot link it.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "targets/target_map.h"

namespace devbin {

/// The image for the devices `stem` + `first` to `stem` + `last`, with some target features.
struct SelectionRow {
  std::string stem;    ///< In lower case: "sm_", "gfx", "gfx90a".
  uint32_t first = 0;  ///< The number 0 stands for the stem alone.
  uint32_t last = 0;
  /// Bit N is set if the row applies to combination N of target features. Digit I of N, in base 3,
  /// is 0 if the device does not state feature I, 1 if it is on, and 2 if it is off.
  uint32_t combinations = 0;
  size_t image = 0;  ///< An index into the candidates.

  bool operator==(const SelectionRow&) const = default;
};

/// A name with a larger number is in no row.
inline constexpr uint32_t kLargestDeviceNumber = 999'999'999;

/// The target features of all vendors, in the order that SelectionRow::combinations uses.
std::vector<std::string> selection_features(const TargetMap& map);

/// Asks the rule for the best candidate for every device, with the newest driver. No two rows
/// apply to the same device, and a device with no image is in none.
///
/// For sm_80, sm_90 and compute_80, the rows are sm_80..87 and sm_89 for sm_80, sm_90..99 for
/// sm_90, and sm_88 and sm_100..9999 for compute_80.
std::vector<SelectionRow> tabulate_selection(const TargetMap& map,
                                             std::span<const Candidate> candidates);

}  // namespace devbin
