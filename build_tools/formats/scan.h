// Finds the images in any file: an image, a pack, a vendor's container, or a host executable,
// library, object or archive that holds these.
#pragma once

#include <filesystem>
#include <functional>

#include "build_tools/formats/image.h"

namespace devbin {

using VisitImage = std::function<void(DeviceImage)>;

/// Calls `visit` for each image, in file order, but with a host file's loose images last. The
/// images of a module and variant are adjacent. Reports a note for code that is not an image.
/// Throws kBadInput, naming the file.
void scan_file(const TargetMap& map, const std::filesystem::path& file, const VisitImage& visit);

/// The same, for bytes that are treated as the content of `file`.
void scan_bytes(const TargetMap& map, const SharedBytes& bytes, const std::filesystem::path& file,
                const VisitImage& visit);

}  // namespace devbin
