// What tells, with no compiler run and no source read, that an image is up to date.
#pragma once

#include <optional>
#include <string>

#include "build_tools/compile/build_images.h"

namespace devbin {

struct Stamp {
  std::string key;  ///< A hash of the commands.
  BuiltImage image;
};

/// Nothing unless the stamp is whole, has this key, and every file that it lists is unchanged.
std::optional<Stamp> read_current_stamp(const fs::path& file, const std::string& key);

/// Writes none if a source has changed since `start_ns`: the compiler may have read it too early.
void write_stamp(const fs::path& file, const Stamp& stamp, int64_t start_ns);

}  // namespace devbin
