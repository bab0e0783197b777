// NumPy's .npy files (numpy.lib.format), for arrays of plain numbers.
#pragma once

#include <filesystem>

#include "build_tools/cli/run/array.h"

namespace devbin {

Array read_npy(const std::filesystem::path& path);
void write_npy(const std::filesystem::path& path, const Array& array);

}  // namespace devbin
