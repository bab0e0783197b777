// One compressed stream that holds several images: a compressed bundle, or a fatbin's concatenated
// entry.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string_view>

#include "build_tools/formats/bytes.h"
#include "build_tools/formats/decompressor.h"

namespace devbin {

/// A reader that takes the images in order holds one at a time. The first read that goes backwards
/// decompresses the whole stream and keeps it, so that no order of reads takes quadratic time.
class SharedStream {
 public:
  using Open = std::unique_ptr<Decompressor> (*)(std::string_view);

  /// `stored` decompresses to `size` bytes, in which the last image ends at `images_end`.
  SharedStream(Open open, std::string_view stored, uint64_t size, uint64_t images_end)
      : open_(open), stored_(stored), size_(size), images_end_(images_end) {}

  /// The range must lie within the stream. Safe from any thread. Throws kBadInput.
  SharedBytes read(uint64_t offset, uint64_t size);

 private:
  SharedBytes read_forward(uint64_t offset, uint64_t size);

  const Open open_;
  const std::string_view stored_;
  const uint64_t size_;
  const uint64_t images_end_;
  std::mutex mutex_;
  std::unique_ptr<Decompressor> decompressor_;
  uint64_t position_ = 0;
  SharedBytes whole_;
};

}  // namespace devbin
