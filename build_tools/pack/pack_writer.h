// Writes a pack and its side files.
#pragma once

#include <string>
#include <vector>

#include "build_tools/pack/pack_image.h"
#include "support/files.h"

namespace devbin {

/// The name of the file, beside `pack`, for this target's images; empty where they stay in the
/// pack.
std::string side_file_name(const fs::path& pack, const Target& target);

/// The same images give the same bytes, in any order and with any number of jobs. What a pack that
/// is already at `path` holds unchanged is not compressed again. Throws kBadInput for images that
/// cannot stand together.
void write_pack(std::vector<PackImage> images, const PackOptions& options, const fs::path& path);

}  // namespace devbin
