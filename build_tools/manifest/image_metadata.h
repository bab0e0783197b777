// What a producer says about its image, as JSON. docs/producers.md specifies it.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "build_tools/manifest/manifest.h"

namespace devbin {

/// Returns the JSON on one line, for a manifest. Throws kBadInput if it does not fit the kernels.
std::string check_image_metadata(std::string_view json, std::vector<ImageKernel> kernels);

/// The launch defaults and parameters of kernels from a pack; empty if no kernel has defaults or
/// assumptions.
std::string metadata_of_kernels(std::span<const ImageKernel> kernels);

/// The record's own attributes take precedence over its producer's.
Attributes recorded_attributes(const ImageRecord& record);

/// Adds what the image's bytes do not show: the producer's metadata, or else the sources' types.
void add_recorded_facts(const ImageRecord& record, std::span<ImageKernel> kernels);

}  // namespace devbin
