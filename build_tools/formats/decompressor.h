// Decompression that trusts no stated size: memory grows only as bytes really come out.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace devbin {

/// Reads one compressed stream from front to back. Throws kBadInput where it is damaged or short.
class Decompressor {
 public:
  /// `stored` may go on after the stream, and must outlive the result.
  static std::unique_ptr<Decompressor> zstd(std::string_view stored);
  static std::unique_ptr<Decompressor> zlib(std::string_view stored);
  virtual ~Decompressor() = default;

  /// Exactly `size` more bytes.
  std::string read(uint64_t size);
  void skip(uint64_t size);
  /// Checks that no bytes are left, and gives the stream's stored size.
  uint64_t finish();

 protected:
  /// Fills `output`, unless the stream ends first. Gives the number of bytes written.
  virtual size_t expand_into(std::span<char> output) = 0;
  virtual uint64_t consumed() const = 0;

 private:
  void fill(std::span<char> output);
};

/// The first `wanted` bytes of a raw LZ4 block that expands to `size`.
std::string expand_lz4(std::string_view stored, uint64_t size, uint64_t wanted);

}  // namespace devbin
