// Paths that were typed in different ways, and the symbolic links in them.
#pragma once

#include <optional>
#include <vector>

#include "support/files.h"

namespace devbin {

/// The absolute path with its symbolic links kept, so that it follows a link that is changed later.
/// Inputs are recorded in this form. `link/..` stays, because only the file system can resolve it.
fs::path logical_path(const fs::path& path);

/// The absolute path with the links among its directories resolved: for comparing two paths.
fs::path resolved_path(const fs::path& path);

/// `path` relative to `directory`, if it is inside. Both are logical, or both are resolved.
std::optional<fs::path> path_below(const fs::path& directory, const fs::path& path);

/// The logical `path` relative to the resolved `directory`. Only the links that lead to `directory`
/// or to a parent of it are resolved. With /home -> /data and lib -> /opt/lib-2, the header
/// /home/p/lib/v.h is ../lib/v.h from /data/p/images.
fs::path relative_keeping_links(const fs::path& path, const fs::path& directory);

/// Every symbolic link that opening `path` follows, including the links that other links lead to.
std::vector<fs::path> links_in_path(const fs::path& path);

/// The path for a message: relative, if it is inside the working directory.
std::string shown_path(const fs::path& path);

}  // namespace devbin
