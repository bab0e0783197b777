// Which of the images in a file go into a pack.
#pragma once

#include <filesystem>
#include <vector>

#include "build_tools/formats/scan.h"

namespace devbin {

/// Removes the relocatable code that separable compilation leaves beside the linked images, with a
/// note. It stays if the device link produced none of its kernels, so that no kernel is lost.
void drop_unlinked_copies(std::vector<FoundImage>& images, const std::filesystem::path& file);

/// For a file whose containers become one module: removes those that hold only empty images, which
/// would otherwise be chosen in place of real code.
void drop_empty_containers(std::vector<FoundImage>& images);

/// False where the size alone shows that the image holds code.
bool may_be_empty(const FoundImage& image);

}  // namespace devbin
