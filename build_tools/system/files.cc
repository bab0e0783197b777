#include "build_tools/system/files.h"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "runtime/pack/mapped_file.h"
#include "targets/error.h"

namespace devbin {
namespace {

void make_folder(const fs::path& folder) {
  std::error_code error;
  if (!folder.empty()) fs::create_directories(folder, error);
  if (error) {
    fail(Fault::kSystem, "cannot make the folder '", folder.string(), "': ", error.message());
  }
}

}  // namespace

std::string read_file(const fs::path& path) { return std::string(MappedFile(path).bytes()); }

std::string read_text_file(const fs::path& path) {
  const std::string text = read_file(path);
  if (text.find('\0') != std::string::npos) {
    fail(Fault::kBadInput, "'", path.string(),
         "' holds NUL bytes, as UTF-16 does; save it as UTF-8");
  }
  return std::string(without_byte_order_mark(text));
}

OutputFile::OutputFile(fs::path path) : path_(std::move(path)) {
  if (!path_.has_filename() || (fs::exists(path_) && !fs::is_regular_file(path_))) {
    fail(Fault::kUsage, "'", path_.string(), "' is a folder or a device; name a file to write");
  }
  make_folder(path_.parent_path());
  static std::atomic<unsigned> next_number;
  do {
    temporary_ = path_.parent_path() / concat(".devbin-", getpid(), '-', next_number++, ".tmp");
    descriptor_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  } while (descriptor_ < 0 && errno == EEXIST);
  if (descriptor_ < 0) fail_with_errno();
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void OutputFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail_with_errno();
    if (written > 0) bytes.remove_prefix(static_cast<size_t>(written));
  }
}

void OutputFile::seek(uint64_t offset) {
  if (lseek(descriptor_, static_cast<off_t>(offset), SEEK_SET) < 0) fail_with_errno();
}

void OutputFile::commit() {
  if (close(std::exchange(descriptor_, -1)) != 0) fail_with_errno();
  if (rename(temporary_.c_str(), path_.c_str()) != 0) fail_with_errno();
  temporary_.clear();
}

void OutputFile::fail_with_errno() const {
  const char* cause = std::strerror(errno);
  fail(Fault::kSystem, "cannot write '", path_.string(), "': ", cause);
}

void write_file(const fs::path& path, std::string_view bytes) {
  OutputFile file(path);
  file.write(bytes);
  file.commit();
}

void write_file_if_changed(const fs::path& path, std::string_view bytes) {
  if (!fs::is_regular_file(path) || MappedFile(path).bytes() != bytes) write_file(path, bytes);
}

TemporaryFolder::TemporaryFolder(const fs::path& parent) {
  make_folder(parent);
  std::string name = parent / ".devbin-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) {
    const char* cause = std::strerror(errno);
    fail(Fault::kSystem, "cannot make a folder in '", parent.string(), "': ", cause);
  }
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace devbin
