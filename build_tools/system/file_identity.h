// Tells, without reading a file, whether it is still the one that it was.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <filesystem>
#include <string>

#include "targets/text.h"

namespace devbin {

struct FileIdentity {
  std::string text;        ///< Differs after any change. Empty for a missing file.
  int64_t changed_ns = 0;  ///< Since the epoch. Unlike a modification time, no program can set it.
};

inline FileIdentity file_identity(const std::filesystem::path& file) {
  struct stat status{};
  if (stat(file.c_str(), &status) != 0) return {};
  const int64_t changed = status.st_ctim.tv_sec * 1'000'000'000 + status.st_ctim.tv_nsec;
  return {concat(status.st_ino, '-', status.st_size, '-', changed), changed};
}

}  // namespace devbin
