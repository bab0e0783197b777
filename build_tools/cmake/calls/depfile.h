// The DEPFILE of a build step.
#pragma once

#include <vector>

#include "build_tools/system/files.h"

namespace devbin {

/// Whether CMake, Make and Ninja can all spell the path.
bool is_plain_path(const fs::path& path);

/// Writes `depfile` beside `output`. An input whose path is not plain is named through a link.
void write_step_depfile(const fs::path& output, const std::vector<fs::path>& inputs);

}  // namespace devbin
