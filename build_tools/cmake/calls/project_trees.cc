#include "build_tools/cmake/calls/project_trees.h"

#include <algorithm>

#include "build_tools/prebuilt/namesakes.h"
#include "build_tools/system/paths.h"

namespace devbin {
namespace {

/// The length of the longest of `trees` that holds `path`; 0 where none does.
template <typename Trees>
size_t nearest_tree(const Trees& trees, const fs::path& path) {
  size_t longest = 0;
  for (const auto& tree : trees) {
    const fs::path root = settled_path(tree);
    if (path_below(root, path)) longest = std::max(longest, root.native().size());
  }
  return longest;
}

}  // namespace

bool ProjectTrees::is_generated(const fs::path& path) const {
  const fs::path settled = settled_path(path);
  return nearest_tree(build_trees, settled) > nearest_tree(source_trees, settled);
}

void ProjectTrees::make_portable(ImageRecord& record) const {
  const auto is_foreign = [&](const fs::path& path) {
    return is_generated(path) || (nearest_tree(linked_include_folders, path) > 0 &&
                                  nearest_tree(source_trees, path) == 0);
  };
  std::vector<fs::path> roots = record.include_folders;
  for (RecordedFile& source : record.sources) {
    if (!is_generated(source.path)) continue;
    roots.push_back(source.path.parent_path());
    source.path = source.path.filename();
  }
  for (RecordedFile& header : record.headers) {
    if (!is_foreign(header.path)) continue;
    const auto root = std::ranges::find_if(roots, [&](const fs::path& folder) {
      return is_foreign(folder) && path_below(folder, header.path);
    });
    if (root != roots.end()) header.path = *path_below(*root, header.path);
  }
  std::erase_if(record.include_folders, is_foreign);
  record.namesakes = find_namesakes(record);
}

}  // namespace devbin
