// Which payloads are stored once, and which are compressed together.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "runtime/pack/layout.h"

namespace devbin {

struct PayloadKey {
  std::string_view module;
  std::string_view format;
  std::string_view side_file;
  PayloadChecksum checksum;
};

/// The indices of entries that may be one another's bases, in order. They are of one module, so
/// that a change to another leaves their bytes alone, and of one file, which so needs no other.
using PayloadGroup = std::vector<uint32_t>;

struct PayloadGroups {
  std::vector<PayloadGroup> groups;
  /// For each entry, the first with the same payload in the same file. Only those are in groups.
  std::vector<uint32_t> owners;
};

/// `keys` has one key for each entry, in the order of the table of contents.
PayloadGroups group_payloads(std::span<const PayloadKey> keys);

}  // namespace devbin
