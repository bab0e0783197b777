// Reading and writing files, such that no reader ever meets a half-written one.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include "build_tools/system/temporary_path.h"

namespace devbin {

namespace fs = std::filesystem;

inline constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

constexpr std::string_view without_byte_order_mark(std::string_view text) {
  return text.substr(text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
}

/// Throws kBadInput, with the path and the cause.
std::string read_file(const fs::path& path);

/// The same for UTF-8 text, less a byte-order mark. UTF-16 and binary files are refused.
std::string read_text_file(const fs::path& path);

/// A file that appears under its name, whole, at commit(), or not at all. Makes its folder.
class OutputFile {
 public:
  explicit OutputFile(fs::path path);

  void write(std::string_view bytes);
  /// For a header that is known only at the end. Later writes go on from there.
  void seek(uint64_t offset);
  void commit();

 private:
  [[noreturn]] void fail_with_errno() const;

  fs::path path_;
  std::optional<TemporaryPath> temporary_;
};

void write_file(const fs::path& path, std::string_view bytes);
/// Leaves a file that already holds `bytes` untouched, so that nothing rebuilds for it.
void write_file_if_changed(const fs::path& path, std::string_view bytes);

/// Throws kUsage if `output`, the value of `flag`, exists and is named like a source file. That
/// happens when a flag is taken for a switch, or a shell pattern expands after it.
void check_output_is_not_source(const fs::path& output, std::string_view flag);

/// A new folder, removed with all in it by the destructor.
class TemporaryFolder {
 public:
  explicit TemporaryFolder(const fs::path& parent = fs::temp_directory_path());

  const fs::path& path() const { return temporary_->path(); }

 private:
  std::optional<TemporaryPath> temporary_;
};

}  // namespace devbin
