// Decompression that does not trust stated sizes: memory grows only with the actual output.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>

#include "build_tools/formats/bytes.h"

namespace devbin {

/// Reads one compressed stream from front to back. Throws kBadInput if it is damaged or short.
class Decompressor {
 public:
  /// `stored` may continue after the stream, and must outlive the result.
  static std::unique_ptr<Decompressor> zstd(std::string_view stored);
  static std::unique_ptr<Decompressor> zlib(std::string_view stored);
  /// As zlib(), but with no header and no checksum.
  static std::unique_ptr<Decompressor> deflate(std::string_view stored);
  virtual ~Decompressor() = default;

  /// Exactly `size` more bytes.
  std::string read(uint64_t size);
  void skip(uint64_t size);
  /// Checks that no bytes are left, and returns the stream's stored size.
  uint64_t finish();

 protected:
  /// Fills `output`, unless the stream ends first. Returns the number of bytes written.
  virtual size_t decompress_into(std::span<char> output) = 0;
  virtual uint64_t consumed() const = 0;

 private:
  void fill(std::span<char> output);
};

/// The first `wanted` bytes of a raw LZ4 block that decompresses to `size`.
std::string decompress_lz4(std::string_view stored, uint64_t size, uint64_t wanted);

/// Rejects a huge output from almost no input, whatever it begins with.
void reject_extreme_ratio(uint64_t stored_size, uint64_t decompressed_size);

/// One compressed stream of several images. Reading them in order keeps one in memory at a time.
/// The first read that goes backwards
/// decompresses the entire stream and keeps it, so that no order of reads takes quadratic time.
class SharedStream {
 public:
  using Open = std::unique_ptr<Decompressor> (*)(std::string_view);

  /// `stored` decompresses to `size` bytes, in which the last image ends at `images_end`.
  SharedStream(Open open, std::string_view stored, uint64_t size, uint64_t images_end)
      : open_(open), stored_(stored), size_(size), images_end_(images_end) {}

  /// The range must be within the stream. Safe from any thread. Throws kBadInput.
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
  SharedBytes all_;
};

}  // namespace devbin
