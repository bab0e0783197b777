// What must hold among the images of one pack.
#pragma once

#include <span>

#include "build_tools/pack/pack_image.h"

namespace devbin {

/// Throws kBadInput past the limit.
void check_pack_image_count(size_t count);

/// Into the order of the table of contents.
void sort_pack_images(std::span<PackImage> images);

/// Throws for a faulty name or attribute, for two images that no caller could tell apart,
/// and for a kernel whose parameters differ in count or size. Notes kernels that some images lack.
void check_pack_images(std::span<const PackImage> sorted, bool allow_different_params);

}  // namespace devbin
