// The DEPFILE of a build step.
#pragma once

#include <vector>

#include "support/files.h"

namespace devbin {

/// The logical path, or where CMake, Make or Ninja cannot spell it, a link to it below `directory`.
fs::path spellable_path(const fs::path& path, const fs::path& directory);

/// Writes the file `depfile` in `directory`.
void write_step_depfile(const fs::path& directory, const fs::path& output,
                        const std::vector<fs::path>& inputs);

}  // namespace devbin
