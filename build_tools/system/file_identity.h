// Tells whether a file has changed, without reading it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace devbin {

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
