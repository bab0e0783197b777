// A namesake is a file that was not read, and that an #include may find in place of a header that
// was: it has the header's name, in an earlier include folder or beside any input. One that is new
// may change what a compiler reads, though no input changed.
#pragma once

#include <vector>

#include "build_tools/prebuilt/manifest.h"

namespace devbin {

/// Sorted. `inputs` are settled, or relative where they are known only by name.
std::vector<fs::path> find_namesakes(const std::vector<fs::path>& inputs,
                                     const std::vector<fs::path>& include_folders);

std::vector<fs::path> find_namesakes(const ImageRecord& record);

}  // namespace devbin
