// What devbin must know about a CMake project's trees, and the files that it writes there for the
// build system.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "build_tools/manifest/manifest.h"
#include "support/files.h"

namespace devbin {

/// Which files move with the project. Only their paths may appear in a manifest that is checked in.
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

/// The logical path, or, if CMake, Make or Ninja cannot spell it, a link to it below `directory`.
fs::path spellable_path(const fs::path& path, const fs::path& directory);

/// Writes the file `depfile` in `directory`.
void write_step_depfile(const fs::path& directory, const fs::path& output,
                        const std::vector<fs::path>& inputs);

/// Appends the entries of a JSON array to `database` in place, so that the cost does not grow with
/// the project. `receipt` records that this was done, until CMake writes the database again.
/// Processes may call it at the same time.
void add_compile_commands(const fs::path& database, std::string_view entries_json,
                          const fs::path& receipt);

inline fs::path search_variables_file(const fs::path& work_directory) {
  return work_directory / "search_variables";
}

/// As with CMake's own compilers, the environment variables of the configure step hold for the
/// build. Sets the variables in `file` that are not set now, and writes all of them back.
void remember_search_variables(const fs::path& file);

/// Sets the variables in `file`. Returns whether the build's own environment adds compiler options
/// that the configure step did not have.
bool restore_search_variables(const fs::path& file);

}  // namespace devbin
