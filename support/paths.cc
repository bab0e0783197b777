#include "support/paths.h"

#include <algorithm>

namespace devbin {
namespace {

/// Returns the resolved `path`.
fs::path collect_links(const fs::path& path, std::vector<fs::path>& links) {
  constexpr size_t kMaxLinks = 40;  // Linux gives up here too, which ends a loop of links.
  fs::path resolved;
  for (const fs::path& part : path) {
    if (part.empty() || part == ".") continue;
    resolved = part == ".." ? resolved.parent_path() : resolved / part;
    std::error_code not_a_link;
    const fs::path target = fs::read_symlink(resolved, not_a_link);
    if (not_a_link || links.size() == kMaxLinks) continue;
    links.push_back(resolved);
    resolved = collect_links(resolved.parent_path() / target, links);
  }
  return resolved;
}

}  // namespace

fs::path logical_path(const fs::path& path) {
  fs::path result;
  std::error_code ignored;
  for (const fs::path& part : fs::absolute(path)) {
    if (part.empty() || part == ".") continue;
    const bool cancels =
        part == ".." && result.filename() != ".." && !fs::is_symlink(result, ignored);
    result = cancels ? result.parent_path() : result / part;
  }
  return result;
}

fs::path resolved_path(const fs::path& path) {
  const fs::path absolute = fs::absolute(path);
  if (fs::is_directory(absolute)) return fs::canonical(absolute);
  return (fs::weakly_canonical(absolute.parent_path()) / absolute.filename()).lexically_normal();
}

std::optional<fs::path> path_below(const fs::path& directory, const fs::path& path) {
  const auto [left, first] =
      std::mismatch(directory.begin(), directory.end(), path.begin(), path.end());
  if ((left != directory.end() && !left->empty()) || (first != path.end() && *first == "..")) {
    return std::nullopt;
  }
  fs::path below;
  for (auto part = first; part != path.end(); ++part) below /= *part;
  return below.empty() ? "." : below;
}

fs::path relative_keeping_links(const fs::path& path, const fs::path& directory) {
  fs::path prefix;
  fs::path anchor;  // The deepest parent of `directory` that a prefix of `path` leads to.
  fs::path rest;
  for (const fs::path& part : path) {
    prefix /= part;
    std::error_code missing;
    const fs::path resolved = fs::canonical(prefix, missing);
    if (!missing && resolved.native().size() > anchor.native().size() &&
        path_below(resolved, directory)) {
      anchor = resolved;
      rest.clear();
    } else {
      rest /= part;
    }
  }
  const fs::path up = anchor.lexically_relative(directory);
  return rest.empty() ? up : up == "." ? rest : up / rest;
}

std::vector<fs::path> links_in_path(const fs::path& path) {
  std::vector<fs::path> links;
  collect_links(fs::absolute(path), links);
  return links;
}

std::string shown_path(const fs::path& path) {
  return path_below(fs::current_path(), path).value_or(path);
}

}  // namespace devbin
