// Reading and writing files, so that no reader ever sees a partly written one.
#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "support/temporary_path.h"

namespace devbin {

namespace fs = std::filesystem;

inline constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

constexpr std::string_view without_byte_order_mark(std::string_view text) {
  return text.substr(text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
}

/// Throws kBadInput, with the path and the cause.
std::string read_file(const fs::path& path);

/// The same for UTF-8 text, without its byte-order mark. UTF-16 and binary files are rejected.
std::string read_text_file(const fs::path& path);

/// A file that appears under its name atomically, at commit(). Creates its directory.
class OutputFile {
 public:
  explicit OutputFile(fs::path path);

  void write(std::string_view bytes);
  /// For a header that is known only at the end. Later writes continue from there.
  void seek(uint64_t offset);
  /// Where the bytes are until then.
  const fs::path& temporary_path() const { return temporary_->path(); }
  void commit();

 private:
  [[noreturn]] void fail_with_errno() const;

  fs::path path_;
  std::optional<TemporaryPath> temporary_;
};

/// A temporary file for data that is too large for memory. Safe from any thread. Throws kSystem.
class ScratchFile {
 public:
  struct Range {
    uint64_t offset = 0;
    uint64_t size = 0;
  };

  /// `directory` must exist.
  explicit ScratchFile(const fs::path& directory);

  Range append(std::string_view bytes);
  std::string read(Range range) const;

 private:
  [[noreturn]] void fail_with_errno() const;

  std::optional<TemporaryPath> temporary_;
  std::atomic<uint64_t> size_ = 0;
};

bool is_writable(const fs::path& path);

void write_file(const fs::path& path, std::string_view bytes);
/// Leaves a file that already contains `bytes` untouched, so that nothing rebuilds for it.
void write_file_if_changed(const fs::path& path, std::string_view bytes);

/// Throws kUsage if `output`, the value of `flag`, exists and is named like a source file. That
/// happens when a flag is mistaken for a switch, or a shell pattern expands after it.
void check_output_is_not_source(const fs::path& output, std::string_view flag);

/// A new directory, removed with its contents by the destructor.
class TemporaryDirectory {
 public:
  explicit TemporaryDirectory(const fs::path& parent = fs::temp_directory_path());

  const fs::path& path() const { return temporary_->path(); }

 private:
  std::optional<TemporaryPath> temporary_;
};

/// Creates the directory, and waits until no other process holds it. Leaves no file behind.
class DirectoryLock {
 public:
  explicit DirectoryLock(const std::filesystem::path& directory);
  ~DirectoryLock();
  DirectoryLock(const DirectoryLock&) = delete;
  DirectoryLock& operator=(const DirectoryLock&) = delete;

 private:
  int descriptor_ = -1;
};

struct FileIdentity {
  std::string text;  ///< Differs after any change to the file or to a link on its path. Empty if it
                     ///< is missing.
};

FileIdentity file_identity(const std::filesystem::path& file);

/// The current time in nanoseconds, on the clock that file times come from.
int64_t file_clock_now();

/// Whether the file, a link on its path or the name of a parent directory changed at `time` or
/// later. It uses status change times, which no program can set.
bool changed_since(const std::filesystem::path& file, int64_t time);

}  // namespace devbin
