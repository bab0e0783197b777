// Keeps two builds from writing into one folder at the same time.
#pragma once

#include <filesystem>

namespace devbin {

/// Makes the folder, and waits until no other process holds it. Leaves no file behind.
class FolderLock {
 public:
  explicit FolderLock(const std::filesystem::path& folder);
  ~FolderLock();
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;

 private:
  int descriptor_ = -1;
};

}  // namespace devbin
