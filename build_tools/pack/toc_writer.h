// Lays out a pack's header, entries and string pool.
#pragma once

#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "build_tools/pack/pack_image.h"
#include "runtime/pack/layout.h"

namespace devbin {

class TocWriter {
 public:
  /// Entries are added in their order in the pack.
  void add(const PackImage& image, std::string_view side_file);

  /// Known before any payload is, so that payloads can be written as they are made.
  uint64_t size() const;

  /// `payloads` has one record for each entry.
  std::string bytes(std::span<const PayloadRecord> payloads, uint32_t recipe,
                    uint64_t pack_size) const;

 private:
  struct Entry {
    PackEntry fields;
    EntryStrings strings;  ///< Into the keys of offsets_.
  };

  std::vector<Entry> entries_;
  std::string pool_;
  std::unordered_map<std::string, uint32_t> offsets_;
};

}  // namespace devbin
