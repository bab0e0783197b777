#include "support/files.h"

#include <sys/stat.h>

#include <ctime>

#include "support/paths.h"
#include "support/text.h"

namespace devbin {
namespace {

int64_t nanoseconds(const timespec& time) { return time.tv_sec * 1'000'000'000 + time.tv_nsec; }

}  // namespace

FileIdentity file_identity(const fs::path& file) {
  struct stat status{};
  if (stat(file.c_str(), &status) != 0) return {};
  std::string text = concat(status.st_ino, '-', status.st_size, '-', nanoseconds(status.st_ctim));
  for (const fs::path& link : links_in_path(file)) {
    if (lstat(link.c_str(), &status) == 0) text += concat('-', nanoseconds(status.st_ctim));
  }
  return {text};
}

int64_t file_clock_now() {
  timespec now{};
  clock_gettime(CLOCK_REALTIME_COARSE, &now);
  return nanoseconds(now);
}

bool changed_since(const fs::path& file, int64_t time) {
  struct stat status{};
  const auto is_recent = [&] { return nanoseconds(status.st_ctim) >= time; };
  if (stat(file.c_str(), &status) != 0 || is_recent()) return true;
  for (const fs::path& link : links_in_path(file)) {
    if (lstat(link.c_str(), &status) != 0 || is_recent()) return true;
  }
  for (fs::path parent = file.parent_path(); parent.has_relative_path();
       parent = parent.parent_path()) {
    // A new entry sets both times of a directory; renaming the directory sets only one.
    if (stat(parent.c_str(), &status) == 0 && is_recent() &&
        nanoseconds(status.st_ctim) != nanoseconds(status.st_mtim)) {
      return true;
    }
  }
  return false;
}

}  // namespace devbin
