// Changes to a directory that are all prepared first, so that a full disk leaves it unchanged.
#pragma once

#include <optional>
#include <vector>

#include "support/files.h"

namespace devbin {

class StagedFiles {
 public:
  explicit StagedFiles(fs::path directory) : directory_(std::move(directory)) {}

  /// These do nothing for a file that already contains `bytes`.
  void add(const fs::path& file, std::string_view bytes);
  /// For the file that lists the others. If the process is killed during commit(), the index may
  /// list files that are missing, but no file that it should list is left without an entry.
  void add_index(const fs::path& file, std::string_view bytes);
  void remove(const fs::path& file) { removed_.push_back(file); }

  /// Where the content is now that `file` will have after commit().
  fs::path pending_path(const fs::path& file) const;
  /// Whether commit() would replace or remove `file`, however it is spelled.
  bool affects(const fs::path& file) const;

  void commit() const;

 private:
  fs::path directory_;
  std::optional<TemporaryDirectory> staging_;
  std::vector<fs::path> added_;  ///< The index comes first.
  std::vector<fs::path> removed_;
};

}  // namespace devbin
