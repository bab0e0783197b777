// Which files move with the project. Only their paths may stand in a manifest that is checked in.
#pragma once

#include <string>
#include <vector>

#include "build_tools/manifest/manifest.h"

namespace devbin {

struct ProjectTrees {
  std::vector<std::string> source_trees;
  std::vector<std::string> build_trees;
  std::vector<fs::path> linked_include_directories;

  /// Either kind of tree may hold the other, so the nearest decides.
  bool is_generated(const fs::path& path) const;

  /// Adds the directory of each symbolic link that leads to one of the files. Make and Ninja follow
  /// links, so only the time of that directory shows them that a link now leads to an older file.
  std::vector<fs::path> with_link_directories(std::vector<fs::path> files) const;

  /// Records by name each input that the build generates or that a linked package brings.
  void make_portable(ImageRecord& record) const;
};

}  // namespace devbin
