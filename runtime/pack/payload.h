// From a TOC entry to checked image bytes: side files, decompression and checksums.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "runtime/pack/toc.h"

namespace devbin {

struct Payload {
  std::string_view image;               ///< 64-byte aligned, and followed by a NUL.
  std::string_view kernel_table;        ///< For decode_kernel_table().
  std::shared_ptr<const void> storage;  ///< Owns the bytes, unless they point into the pack.
};

/// `side_directory` is the directory of the file that holds the pack; empty if there is none.
/// Throws kNoMatch, naming the file, if a side file is missing, and kBadInput for damaged data.
Payload read_payload(const Toc& toc, uint64_t index, const std::string& side_directory);

/// A payload as it is stored, neither decompressed nor verified.
struct StoredPayload {
  std::string_view bytes;
  std::shared_ptr<const void> storage;
};

StoredPayload read_stored_payload(const Toc& toc, const TocEntry& entry,
                                  const std::string& side_directory);

}  // namespace devbin
