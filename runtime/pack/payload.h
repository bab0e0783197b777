// From a TOC entry to checked image bytes: side files, codecs and checksums.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "runtime/pack/toc.h"

namespace devbin {

struct Payload {
  std::string_view image;               ///< 64-byte aligned, and followed by a NUL.
  std::string_view kernel_table;        ///< In the pack's format version.
  std::shared_ptr<const void> storage;  ///< Owns the bytes, unless they point into the pack.
};

/// Throws kNoMatch if a later release wrote the entry with a codec that this one lacks.
void require_known_codec(const TocEntry& entry);

/// `side_directory` is the directory of the file that holds the pack; empty if there is none.
/// Throws kNoMatch for an unknown codec or a missing side file, and kBadInput for damaged data.
Payload read_payload(const Toc& toc, uint64_t index, const std::string& side_directory);

/// Bytes in a pack, in a side file or in a buffer.
struct StoredBytes {
  std::string_view bytes;
  std::shared_ptr<const void> storage;
};

// The two halves of read_payload(), for the writer.

/// All of the pack, or of the entry's side file.
StoredBytes open_payload_file(const Toc& toc, const TocEntry& entry,
                              const std::string& side_directory);
Payload decode_payload(const Toc& toc, const TocEntry& entry, const StoredBytes& file);

}  // namespace devbin
