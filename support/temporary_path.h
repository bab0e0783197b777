// Hidden temporary files and directories that do not outlive an interrupted run.
//
// SIGINT, SIGTERM and SIGHUP remove them at once. After SIGKILL or a crash, the next run that
// writes to the same directory removes them: their owner holds a lock, so it can tell that they are
// abandoned. O_TMPFILE would need none of this, but NFS lacks it and it cannot make directories.
#pragma once

#include <filesystem>

namespace devbin {

class TemporaryPath {
 public:
  enum class Kind { kFile, kDirectory };

  /// Creates it in `parent`, which must exist. Throws std::system_error.
  TemporaryPath(const std::filesystem::path& parent, Kind kind);
  ~TemporaryPath();
  TemporaryPath(const TemporaryPath&) = delete;
  TemporaryPath& operator=(const TemporaryPath&) = delete;

  const std::filesystem::path& path() const { return path_; }
  int descriptor() const { return descriptor_; }

 private:
  std::filesystem::path path_;
  int descriptor_ = -1;
};

/// Removes what killed runs left in `directory`. It looks only once in each process.
void remove_abandoned_temporaries(const std::filesystem::path& directory);

}  // namespace devbin
