#include "support/staged_files.h"

#include <algorithm>

#include "support/error.h"

namespace devbin {

void StagedFiles::add(const fs::path& file, std::string_view bytes) {
  if (fs::is_directory(file)) fail(Fault::kUsage, "'", file.string(), "' is a directory; move it");
  if (fs::is_regular_file(file) && read_file(file) == bytes) return;
  if (!staging_) staging_.emplace(directory_);
  added_.push_back(file);
  write_file(pending_path(file), bytes);
}

void StagedFiles::add_index(const fs::path& file, std::string_view bytes) {
  const size_t others = added_.size();
  add(file, bytes);
  if (added_.size() == others) return;
  removed_.insert(removed_.end(), added_.begin(), added_.end() - 1);
  std::swap(added_.front(), added_.back());
}

fs::path StagedFiles::pending_path(const fs::path& file) const {
  if (std::ranges::count(added_, file) == 0) return file;
  return staging_->path() / file.lexically_relative(directory_);
}

bool StagedFiles::affects(const fs::path& file) const {
  const auto is_same = [&](const fs::path& other) {
    std::error_code missing;
    return fs::equivalent(file, other, missing);
  };
  return std::ranges::any_of(added_, is_same) || std::ranges::any_of(removed_, is_same);
}

void StagedFiles::commit() const {
  for (const fs::path& file : added_) fs::create_directories(file.parent_path());
  for (const fs::path& file : removed_) fs::remove(file);
  for (const fs::path& file : added_) fs::rename(pending_path(file), file);
  std::error_code not_empty;
  for (const fs::path& file : removed_) {
    const fs::path parent = file.parent_path();
    if (!fs::is_symlink(parent) && fs::is_empty(parent, not_empty)) fs::remove(parent);
  }
}

}  // namespace devbin
