// Checked reads from the front of a stream in a pack.
#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "support/error.h"

namespace devbin {

/// Every function throws kBadInput with the message `truncated` if the bytes run out.
class ByteReader {
 public:
  ByteReader(std::string_view bytes, const char* truncated) : rest_(bytes), truncated_(truncated) {}

  std::string_view rest() const { return rest_; }

  std::string_view take(uint64_t size) {
    if (size > rest_.size()) fail(Fault::kBadInput, truncated_);
    const std::string_view taken(rest_.data(), size);
    rest_.remove_prefix(size);
    return taken;
  }

  template <typename Value>
  Value fixed() {
    Value value{};
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }

  /// Unsigned LEB128 of at most 8 bytes, so that sums of a few of them cannot overflow.
  uint64_t varint() {
    uint64_t value = 0;
    for (int shift = 0; shift < 56; shift += 7) {
      const auto byte = fixed<uint8_t>();
      value |= uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return value;
    }
    fail(Fault::kBadInput, "a number is too long");
  }

 private:
  std::string_view rest_;
  const char* truncated_;
};

inline void append_varint(std::string& bytes, uint64_t value) {
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  bytes += static_cast<char>(value);
}

}  // namespace devbin
