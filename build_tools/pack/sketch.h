// Finds similar streams without comparing all pairs.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace devbin {

/// A bounded sample of a stream's 12-byte substrings: those with the lowest hashes. So two streams
/// sample the same substrings, at any offset.
struct Sketch {
  std::vector<uint32_t> hashes;  ///< Sorted: all of the stream's hashes up to `limit`.
  uint32_t limit = 0;

  /// About how much of `amount` remains without the share of this stream that `base` has too.
  uint64_t share_missing_from(const Sketch& base, uint64_t amount) const;
  /// The few that find_similar() needs.
  std::vector<uint32_t> indexed_hashes() const;
};

Sketch make_sketch(std::string_view bytes);

/// For each sketch, the indices of a few similar ones. They include some early ones that are
/// similar to many, so that a large family can share a base. The time is linear, apart from one
/// sort.
std::vector<std::vector<uint32_t>> find_similar(
    std::span<const std::span<const uint32_t>> indexed_hashes, uint32_t jobs);

}  // namespace devbin
