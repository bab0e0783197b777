// Turns groups of payloads into the bytes that a pack stores.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "build_tools/pack/pack_image.h"
#include "runtime/pack/layout.h"

namespace devbin {

struct PayloadParts {
  SharedBytes image;
  std::string kernel_table;
};

struct CompressedPayload {
  std::string frame;
  uint32_t base = kNoBase;  ///< An index into its group.
};

/// Equal only where equal payloads would be compressed to equal bytes.
uint32_t compression_recipe(Compression compression);

/// The result has the shape of `groups`. `options.compression` is not kNone.
std::vector<std::vector<CompressedPayload>> compress_groups(
    std::span<const std::vector<PayloadParts>> groups, const PackOptions& options);

}  // namespace devbin
