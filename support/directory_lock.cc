#include "support/files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "support/error.h"
#include "support/temporary_path.h"

namespace devbin {

DirectoryLock::DirectoryLock(const std::filesystem::path& directory) {
  std::error_code error;
  std::filesystem::create_directories(directory, error);
  descriptor_ = open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor_ < 0) {
    const std::string cause = error ? error.message() : std::strerror(errno);
    fail(Fault::kSystem, "cannot write into the directory '", directory.string(), "': ", cause);
  }
  // A file system with no locks is no reason to reject the build.
  while (flock(descriptor_, LOCK_EX) != 0 && errno == EINTR) {
  }
  remove_abandoned_temporaries(directory);
}

DirectoryLock::~DirectoryLock() { close(descriptor_); }

}  // namespace devbin
