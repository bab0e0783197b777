// Reads a pack's table of contents in place. docs/pack-format.md specifies the bytes.
#pragma once

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "runtime/pack/layout.h"
#include "targets/match.h"

namespace devbin {

/// One image. Each view points into the pack, and is followed by a NUL.
struct TocEntry {
  uint64_t index = 0;
  std::string_view module;
  std::string_view variant;
  std::string_view target;
  std::string_view format;
  Rule rule;
  std::vector<std::pair<std::string_view, std::string_view>> attributes;
  uint64_t size = 0;
  uint64_t stored_size = 0;
  std::string_view side_file;  ///< Empty if the payload is in the pack.
  PayloadRecord payload;
};

/// Whether `bytes` begins with a pack's magic number.
bool starts_with_pack(std::string_view bytes);

/// Every function checks what it reads, and throws kBadInput for a damaged pack.
class Toc {
 public:
  /// `bytes` begins with a pack, and may have trailing data. Takes constant time.
  explicit Toc(std::string_view bytes);

  /// The pack itself.
  std::string_view bytes() const { return bytes_; }

  uint32_t version() const { return header_.version; }
  uint32_t recipe() const { return header_.recipe; }

  /// Entries are sorted by module, then by variant.
  uint64_t entry_count() const { return header_.entry_count; }
  TocEntry entry(uint64_t index) const;
  /// The indices [first, last) of all the module's entries, by binary search.
  std::pair<uint64_t, uint64_t> find_module(std::string_view module) const;
  /// The same for one variant. It reads a logarithmic number of other entries.
  std::pair<uint64_t, uint64_t> find_variant(std::string_view module,
                                             std::string_view variant) const;

 private:
  /// The entries for whose strings `key_of` returns `key`.
  template <typename Key, typename KeyOf>
  std::pair<uint64_t, uint64_t> equal_range(const Key& key, const KeyOf& key_of) const;
  std::pair<PackEntry, EntryStrings> checked_entry(uint64_t index) const;

  std::string_view bytes_;
  PackHeader header_;
};

}  // namespace devbin
