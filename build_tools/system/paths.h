// Comparing paths that were typed in different ways.
#pragma once

#include <optional>

#include "build_tools/system/files.h"

namespace devbin {

/// The one spelling that records have for a path: absolute, with links among its folders followed.
fs::path settled_path(const fs::path& path);
/// `path` relative to `folder`, if it lies there. Both are settled.
std::optional<fs::path> path_below(const fs::path& folder, const fs::path& path);

}  // namespace devbin
