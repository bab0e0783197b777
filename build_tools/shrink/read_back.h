// Reads a shrunk file as the dynamic linker and the vendor's runtime will, and compares it with its
// original.
#pragma once

#include <span>

#include "build_tools/shrink/unit_plan.h"

namespace devbin {

/// Throws kBadInput unless the host code and data are unchanged, and each kept device gets the same
/// image bytes from each wrapper. Side files are beside `output`.
void read_back_shrunk_file(const TargetMap& map, const LinkedFile& input,
                           std::span<const Unit> units, const ShrinkOptions& options,
                           const fs::path& output);

}  // namespace devbin
