// The parts of files.h that need system calls: output files, locks and file times.
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <ctime>

#include "support/error.h"
#include "support/files.h"
#include "support/paths.h"
#include "support/report.h"

namespace devbin {
namespace {

int64_t nanoseconds(const timespec& time) { return time.tv_sec * 1'000'000'000 + time.tv_nsec; }

}  // namespace

bool is_writable(const fs::path& path) { return access(path.c_str(), W_OK) == 0; }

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

DirectoryLock::DirectoryLock(const std::filesystem::path& directory) {
  std::error_code error;
  std::filesystem::create_directories(directory, error);
  descriptor_ = open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor_ < 0) {
    const std::string cause = error ? error.message() : std::strerror(errno);
    fail(Fault::kSystem, "cannot write into the directory '", directory.string(), "': ", cause);
  }
  // The build continues on a file system that does not support locks.
  while (flock(descriptor_, LOCK_EX) != 0 && errno == EINTR) {
  }
  remove_abandoned_temporaries(directory);
}

DirectoryLock::~DirectoryLock() { close(descriptor_); }

void OutputFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(temporary_->descriptor(), bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail_with_errno();
    if (written > 0) bytes.remove_prefix(static_cast<size_t>(written));
  }
}

void OutputFile::seek(uint64_t offset) {
  if (lseek(temporary_->descriptor(), static_cast<off_t>(offset), SEEK_SET) < 0) fail_with_errno();
}

void OutputFile::commit() {
  // NFS reports write errors on close. The original descriptor keeps the file locked meanwhile.
  if (close(fcntl(temporary_->descriptor(), F_DUPFD_CLOEXEC, 0)) != 0) fail_with_errno();
  if (rename(temporary_->path().c_str(), path_.c_str()) != 0) fail_with_errno();
  temporary_.reset();
}

void OutputFile::fail_with_errno() const {
  const char* cause = std::strerror(errno);
  fail(Fault::kSystem, "cannot write '", path_.string(), "': ", cause);
}

ScratchFile::ScratchFile(const fs::path& directory) {
  try {
    temporary_.emplace(directory, TemporaryPath::Kind::kFile);
  } catch (const std::system_error& error) {
    fail(Fault::kSystem, "cannot write in '", directory.string(), "': ", error.code().message());
  }
}

ScratchFile::Range ScratchFile::append(std::string_view bytes) {
  const Range range{size_.fetch_add(bytes.size()), bytes.size()};
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t written = pwrite(temporary_->descriptor(), bytes.data() + done,
                                   bytes.size() - done, static_cast<off_t>(range.offset + done));
    if (written < 0 && errno != EINTR) fail_with_errno();
    if (written > 0) done += static_cast<size_t>(written);
  }
  return range;
}

std::string ScratchFile::read(Range range) const {
  std::string bytes(range.size, '\0');
  for (size_t done = 0; done < bytes.size();) {
    errno = EIO;  // For a file that something else has truncated.
    const ssize_t count = pread(temporary_->descriptor(), bytes.data() + done, bytes.size() - done,
                                static_cast<off_t>(range.offset + done));
    if (count <= 0 && errno != EINTR) fail_with_errno();
    if (count > 0) done += static_cast<size_t>(count);
  }
  return bytes;
}

void ScratchFile::fail_with_errno() const {
  const char* cause = std::strerror(errno);
  fail(Fault::kSystem, "cannot write the temporary file '", temporary_->path().string(),
       "': ", cause);
}

bool standard_error_is_terminal() { return isatty(STDERR_FILENO) != 0; }

void reserve_standard_streams() {
  for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; ++stream) {
    // Read-only, so that output to a closed stream still fails.
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDONLY);
  }
}

}  // namespace devbin
