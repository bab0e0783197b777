// Finds similar streams without comparing all pairs.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace devbin {

/// A bounded sample of a stream's 12-byte substrings: those with the lowest hashes. So two streams
/// sample the same substrings, at any offset.
class Sketch {
 public:
  Sketch() = default;
  explicit Sketch(std::string_view bytes);

  /// About how much of `amount` remains without the share of this stream that `base` has too.
  uint64_t share_missing_from(const Sketch& base, uint64_t amount) const;

  std::span<const uint32_t> hashes() const { return hashes_; }

 private:
  std::vector<uint32_t> hashes_;  ///< Sorted: all of the stream's hashes up to limit_.
  uint32_t limit_ = 0;
};

/// For each sketch, the indices of a few similar ones. They include some early ones that are
/// similar to many, so that a large family can share a base. The time is linear, apart from one
/// sort.
std::vector<std::vector<uint32_t>> find_similar(std::span<const Sketch* const> sketches,
                                                uint32_t jobs);

}  // namespace devbin
