#include "build_tools/cli/cmake/project_trees.h"

#include <algorithm>
#include <set>

#include "support/paths.h"

namespace devbin {
namespace {

/// The length of the longest of `trees` that holds `path`; 0 where none does.
template <typename Trees>
size_t nearest_tree(const Trees& trees, const fs::path& path) {
  size_t longest = 0;
  for (const auto& tree : trees) {
    const fs::path root = resolved_path(tree);
    if (path_below(root, path)) longest = std::max(longest, root.native().size());
  }
  return longest;
}

}  // namespace

bool ProjectTrees::is_generated(const fs::path& path) const {
  const fs::path settled = resolved_path(path);
  return nearest_tree(build_trees, settled) > nearest_tree(source_trees, settled);
}

std::vector<fs::path> ProjectTrees::with_link_directories(std::vector<fs::path> files) const {
  std::set<fs::path> directories;
  for (const fs::path& file : files) {
    for (const fs::path& link : links_in_path(file)) {
      // The build itself changes the directories of its tree, and would never be up to date.
      const bool is_in_build = nearest_tree(build_trees, link.parent_path()) > 0;
      std::error_code dangling;
      const bool leads_to_project =
          path_below(fs::canonical(link, dangling), fs::current_path()).has_value();
      if (!is_in_build && !dangling && !leads_to_project) directories.insert(link.parent_path());
    }
  }
  files.insert(files.end(), directories.begin(), directories.end());
  return files;
}

void ProjectTrees::make_portable(ImageRecord& record) const {
  const auto is_foreign = [&](const fs::path& path) {
    const fs::path resolved = resolved_path(path);
    // A link in the source tree moves with the project, wherever it leads.
    const bool is_own = nearest_tree(source_trees, resolved) > 0 ||
                        std::ranges::any_of(source_trees, [&](const fs::path& tree) {
                          return path_below(tree, path).has_value();
                        });
    return is_generated(path) ||
           (nearest_tree(linked_include_directories, resolved) > 0 && !is_own);
  };
  InputSet& inputs = record.inputs;
  // A link in the build tree does not move with the project, but the file that it leads to may.
  const auto leave_build_tree = [&](fs::path& path) {
    for (const fs::path& link : links_in_path(path)) {
      if (is_generated(link.parent_path())) path = resolved_path(path);
    }
  };
  std::ranges::for_each(inputs.include_directories, leave_build_tree);
  std::ranges::for_each(inputs.sources, leave_build_tree, &RecordedFile::path);
  std::ranges::for_each(inputs.headers, leave_build_tree, &RecordedFile::path);
  std::vector<fs::path> roots = inputs.include_directories;
  for (RecordedFile& source : inputs.sources) {
    if (!is_generated(source.path)) continue;
    roots.push_back(source.path.parent_path());
    source.path = source.path.filename();
  }
  for (RecordedFile& header : inputs.headers) {
    if (!is_foreign(header.path)) continue;
    const auto root = std::ranges::find_if(roots, [&](const fs::path& directory) {
      return is_foreign(directory) && path_below(directory, header.path);
    });
    if (root != roots.end()) header.path = *path_below(*root, header.path);
  }
  std::erase_if(inputs.include_directories, is_foreign);
  inputs.shadowing_headers = find_shadowing_headers(inputs);
}

}  // namespace devbin
