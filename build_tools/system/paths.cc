#include "build_tools/system/paths.h"

namespace devbin {

fs::path settled_path(const fs::path& path) {
  const fs::path whole = fs::absolute(path);
  if (fs::is_directory(whole)) return fs::canonical(whole);
  return (fs::weakly_canonical(whole.parent_path()) / whole.filename()).lexically_normal();
}

std::optional<fs::path> path_below(const fs::path& folder, const fs::path& path) {
  fs::path below = path.lexically_relative(folder);
  if (below.empty() || *below.begin() == "..") return std::nullopt;
  return below;
}

}  // namespace devbin
