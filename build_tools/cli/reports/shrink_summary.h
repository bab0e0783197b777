// What `devbin shrink` prints about each file.
#pragma once

#include <string>

#include "build_tools/shrink/shrink.h"

namespace devbin {

/// "18.6 kB"
std::string rounded_size(uint64_t bytes);

/// "456.1 MB -> 208.9 MB (46%)"
std::string size_change(uint64_t before, uint64_t after);

/// Call it while the files are still where shrink_file() wrote them.
std::string shrink_summary(const std::string& name, const ShrunkFile& shrunk);

}  // namespace devbin
