// A pack as uncompressed images and a selector in plain C, for programs that link no runtime.
#pragma once

#include <string>

#include "support/files.h"
#include "targets/target_map.h"

namespace devbin {

/// Writes the pack's images to `data`, each aligned and followed by a NUL. Returns the C source of
/// NAME_select(), which finds those bytes at `symbol`. Reports a note for what it leaves out.
/// Throws kBadInput for a damaged image, and kNoMatch for a missing side file.
std::string write_standalone(const TargetMap& map, const fs::path& pack, const std::string& name,
                             const std::string& symbol, OutputFile& data);

}  // namespace devbin
