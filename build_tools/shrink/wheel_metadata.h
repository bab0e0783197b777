// The text of a wheel: its file name, its tags, METADATA, WHEEL and RECORD. They are specified at
// https://packaging.python.org/specifications/.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "support/version.h"

namespace devbin {

/// NAME-VERSION[-BUILD]-PYTHON-ABI-PLATFORMS.whl
struct WheelFileName {
  std::string name;
  std::string version;
  std::string tags;  ///< All that follows the version, without ".whl".

  std::string text() const;
};

/// Throws kBadInput.
WheelFileName parse_wheel_file_name(std::string_view file_name);

/// "Sm_9x" is "sm-9x" as a project or an extra, and "sm_9x" in a file's name.
std::string normalize_python_name(std::string_view name, std::string_view separator = "-");

/// Raises the manylinux platforms at the end of `tags` that promise a glibc older than `glibc`:
/// "py3-none-manylinux2014_x86_64" may become "py3-none-manylinux_2_34_x86_64". Throws
/// kUnsupported for musllinux.
std::string raise_manylinux_tags(std::string_view tags, Version glibc);

/// METADATA or WHEEL: lines of "Key: value", and perhaps a blank line and a description.
class WheelHeaders {
 public:
  explicit WheelHeaders(std::string_view text = "");

  std::vector<std::string> values(std::string_view key) const;
  /// The first value. Throws kBadInput if there is none.
  std::string value(std::string_view key) const;
  /// Does nothing if the key has that value already.
  void add(std::string_view key, std::string_view value);
  /// Replaces the key's values, at the position of the first.
  void set(std::string_view key, std::span<const std::string> values);
  /// What was not changed is as it was, line ends included.
  std::string text() const;

 private:
  std::vector<std::string> lines_;  ///< Each with its line end.
  std::string line_end_ = "\n";
  std::string description_;
};

/// A line of RECORD. `sha256` is the raw digest; RECORD's own line has none.
std::string wheel_record_line(std::string_view name, std::string_view sha256, uint64_t size);

}  // namespace devbin
