// Checked reads from bytes that came from a file. Every format here is little-endian.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string_view>

#include "runtime/pack/layout.h"
#include "support/error.h"

namespace devbin {

static_assert(std::endian::native == std::endian::little);

/// Bytes, and whatever keeps them in memory.
struct SharedBytes {
  std::string_view view;
  std::shared_ptr<const void> storage;
};

inline SharedBytes share_bytes(std::string bytes) {
  auto storage = std::make_shared<const std::string>(std::move(bytes));
  return {*storage, storage};
}

/// Stops these pages of a MappedFile from counting as the process's memory. They stay readable.
void release_pages(std::string_view mapped);

/// `what` names the range for the error: "the section table".
inline std::string_view slice(std::string_view bytes, uint64_t offset, uint64_t size,
                              std::string_view what) {
  if (offset > bytes.size() || size > bytes.size() - offset) {
    fail(Fault::kBadInput, "it is truncated or damaged: ", what, " takes ", size,
         " bytes at offset ", offset, ", but there are only ", bytes.size(),
         "; fetch or build it again");
  }
  return bytes.substr(offset, size);
}

/// Copies, as fields in files need not be aligned.
template <typename Value>
Value load_at(std::string_view bytes, uint64_t offset, std::string_view what) {
  Value value;
  std::memcpy(&value, slice(bytes, offset, sizeof value, what).data(), sizeof value);
  return value;
}

template <typename... Parts>
[[noreturn]] void fail_damaged(const Parts&... parts) {
  fail(Fault::kBadInput, "it is damaged: ", parts..., "; fetch or build it again");
}

}  // namespace devbin
