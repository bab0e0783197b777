// The cache entry that tells whether an image is up to date, without reading any source.
#pragma once

#include <string>

#include "build_tools/compile/input_watch.h"

namespace devbin {

struct Stamp {
  std::string key;  ///< A hash of the commands and their environment.
  std::string image_hash;
  std::string toolchain;
  WatchedInputs watched;

  /// The files that have changed since the compiler read them, and new shadowing headers.
  std::vector<fs::path> changed_files() const;
};

/// A missing or damaged file gives a stamp with an empty key.
Stamp read_stamp(const fs::path& file);
void write_stamp(const fs::path& file, const Stamp& stamp);

}  // namespace devbin
