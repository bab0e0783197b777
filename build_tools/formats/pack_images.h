// A pack's entries, as the images that a scan finds.
#pragma once

#include <string>

#include "build_tools/formats/scan.h"
#include "runtime/pack/toc.h"

namespace devbin {

/// `storage` holds the pack's bytes, and `directory` is that of its file. Errors do not name the
/// file.
FoundImage image_in_pack(const TargetMap& map, const Toc& toc, uint64_t index,
                         const std::shared_ptr<const void>& storage, const std::string& directory);

}  // namespace devbin
