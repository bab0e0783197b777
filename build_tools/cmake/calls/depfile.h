// The DEPFILE of a build step.
#pragma once

#include <vector>

#include "build_tools/system/files.h"

namespace devbin {

/// The logical path, or where CMake, Make or Ninja cannot spell it, a link to it below `folder`.
fs::path spellable_path(const fs::path& path, const fs::path& folder);

/// Writes the file `depfile` in `folder`.
void write_step_depfile(const fs::path& folder, const fs::path& output,
                        const std::vector<fs::path>& inputs);

}  // namespace devbin
