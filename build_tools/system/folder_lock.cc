#include "build_tools/system/folder_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "build_tools/system/temporary_path.h"
#include "targets/error.h"

namespace devbin {

FolderLock::FolderLock(const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  descriptor_ = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor_ < 0) {
    const std::string cause = error ? error.message() : std::strerror(errno);
    fail(Fault::kSystem, "cannot write into the folder '", folder.string(), "': ", cause);
  }
  // A file system with no locks is no reason to refuse the build.
  while (flock(descriptor_, LOCK_EX) != 0 && errno == EINTR) {
  }
  remove_abandoned_temporaries(folder);
}

FolderLock::~FolderLock() { close(descriptor_); }

}  // namespace devbin
