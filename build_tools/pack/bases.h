// Chooses the sibling that each payload is compressed against.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace devbin {

/// For each image, the index of its base, or kNoBase. No chain is longer than kMaxChainLength.
std::vector<uint32_t> choose_bases(std::span<const std::string_view> images);

}  // namespace devbin
