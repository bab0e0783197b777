// Chooses a base for each stream, from estimates of what each choice costs.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/pack/layout.h"

namespace devbin {

struct BaseOption {
  uint32_t base = kNoBase;
  uint64_t stored_size = 0;
  uint64_t max_load_cost = UINT64_MAX;  ///< Of the whole chain, if it takes this base.
};

struct BaseOptions {
  uint64_t alone_size = 0;  ///< Stored with no base.
  uint64_t content_size = 0;
  std::vector<BaseOption> options;
};

struct BaseChoice {
  uint32_t base = kNoBase;
  uint64_t stored_size = 0;
  uint64_t load_cost = 0;  ///< Of its whole chain.
};

inline constexpr uint64_t kContentBytesPerCost = 12;

/// The time to decompress one frame, in units of a stored byte's, which is about 5 ns. The content
/// costs time mostly because it needs fresh pages.
constexpr uint64_t frame_load_cost(uint64_t stored_size, uint64_t content_size) {
  constexpr uint64_t kFrameCost = 256;
  return kFrameCost + stored_size + content_size / kContentBytesPerCost;
}

/// Only integers and indices decide, and a stream affects
/// only those that are connected to it by options.
std::vector<BaseChoice> search_bases(std::span<const BaseOptions> streams,
                                     uint32_t max_chain_length);

}  // namespace devbin
