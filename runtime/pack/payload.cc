#include "runtime/pack/payload.h"

#include <zstd.h>

#include <cstring>
#include <filesystem>
#include <new>
#include <utility>
#include <vector>

#include "support/error.h"
#include "support/mapped_file.h"

namespace devbin {
namespace {

[[noreturn]] void fail_damaged_payload(const TocEntry& entry, std::string_view cause) {
  const std::string subject = concat("the ", entry.target, " image of module '", entry.module, "'");
  if (entry.side_file.empty()) {
    fail(Fault::kBadInput, subject, " is damaged: ", cause, "; build or copy the pack again");
  }
  fail(Fault::kBadInput, subject, " in the side file '", entry.side_file,
       "' is damaged, or is from another build: ", cause, "; install the file made with this pack");
}

/// Looks next to the pack, as in a build tree, and then at the install path that the pack records.
std::string find_side_file(std::string_view side_file, const std::string& directory) {
  const std::string_view name = side_file.substr(side_file.rfind('/') + 1);
  if (directory.empty()) {
    fail(Fault::kNoMatch, "it is in the side file '", name,
         "', and the pack was opened with no directory to look in");
  }
  const std::filesystem::path base = directory;
  const std::string installed = base / side_file;
  for (const std::string& path : {(base / name).string(), installed}) {
    if (std::error_code ignored; std::filesystem::exists(path, ignored)) return path;
  }
  fail(Fault::kNoMatch, "the side file '", installed, "' is missing; install it");
}

std::shared_ptr<char> allocate_pack_aligned(uint64_t size) {
  constexpr std::align_val_t kAlignment{kPackAlignment};
  return {static_cast<char*>(operator new(size, kAlignment)),
          [](char* bytes) { operator delete(bytes, kAlignment); }};
}

/// An uncompressed payload is used in place, unless the caller's memory is not aligned.
StoredPayload aligned_payload(const TocEntry& entry, StoredPayload stored) {
  if (stored.bytes.size() != entry.payload.size()) fail_damaged_payload(entry, "its size is wrong");
  if (reinterpret_cast<uintptr_t>(stored.bytes.data()) % kPackAlignment == 0) return stored;
  const std::shared_ptr<char> copy = allocate_pack_aligned(stored.bytes.size());
  std::memcpy(copy.get(), stored.bytes.data(), stored.bytes.size());
  return {{copy.get(), stored.bytes.size()}, copy};
}

struct ChainLink {
  StoredPayload frame;
  uint64_t size = 0;
};

/// The frames that lead to `entry`, the first base first. A wrong size is rejected here, before any
/// memory is allocated for it.
std::vector<ChainLink> read_chain(const Toc& toc, const TocEntry& entry,
                                  const std::string& side_directory) {
  std::vector<ChainLink> chain;
  for (TocEntry link = entry;; link = toc.entry(link.payload.base)) {
    if (link.payload.codec != PayloadCodec::kZstd) {
      fail_damaged_payload(entry, "its compression is unknown");
    }
    StoredPayload frame = read_stored_payload(toc, link, side_directory);
    if (ZSTD_getFrameContentSize(frame.bytes.data(), frame.bytes.size()) != link.payload.size()) {
      fail_damaged_payload(entry, "its size is wrong");
    }
    chain.insert(chain.begin(), {std::move(frame), link.payload.size()});
    if (link.payload.base == kNoBase) return chain;
    if (chain.size() == kMaxChainLength) fail_damaged_payload(entry, "it has too many bases");
  }
}

/// Decompresses the payloads in order into one buffer. Each uses the earlier ones as its prefix.
StoredPayload decompress_chain(const TocEntry& entry, const std::vector<ChainLink>& chain) {
  uint64_t total = 0;
  for (const ChainLink& link : chain) total += pack_aligned(link.size);
  const std::shared_ptr<char> buffer = allocate_pack_aligned(total);
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                     ZSTD_freeDCtx);
  if (context == nullptr) throw std::bad_alloc();

  std::string_view payload;
  uint64_t offset = 0;
  for (const auto& [frame, size] : chain) {
    char* start = buffer.get() + offset;
    // No image starts with the magic number of a dictionary, so zstd uses this as a plain prefix.
    // With refPrefix, zstd would assume cold memory and pick a slower decoder.
    const size_t result = ZSTD_decompress_usingDict(context.get(), start, size, frame.bytes.data(),
                                                    frame.bytes.size(), buffer.get(), offset);
    if (result != size) fail_damaged_payload(entry, "it cannot be decompressed");
    std::memset(start + size, 0, pack_aligned(size) - size);
    payload = {start, size};
    offset += pack_aligned(size);
  }
  return {payload, buffer};
}

}  // namespace

StoredPayload read_stored_payload(const Toc& toc, const TocEntry& entry,
                                  const std::string& side_directory) {
  const PayloadRecord& record = entry.payload;
  if (entry.side_file.empty()) return {toc.bytes().substr(record.offset, record.stored_size)};

  const auto file = std::make_shared<MappedFile>(find_side_file(entry.side_file, side_directory));
  const std::string_view bytes = file->bytes();
  if (!bytes.starts_with(record_bytes(SideFileHeader{}))) {
    fail_damaged_payload(entry, "the file's header is wrong");
  }
  if (record.offset > bytes.size() || record.stored_size > bytes.size() - record.offset) {
    fail_damaged_payload(entry, "the file is too short");
  }
  return {bytes.substr(record.offset, record.stored_size), file};
}

Payload read_payload(const Toc& toc, uint64_t index, const std::string& side_directory) {
  const TocEntry entry = toc.entry(index);
  StoredPayload raw = entry.payload.codec == PayloadCodec::kNone
                          ? aligned_payload(entry, read_stored_payload(toc, entry, side_directory))
                          : decompress_chain(entry, read_chain(toc, entry, side_directory));
  Payload payload{raw.bytes.substr(0, entry.size), raw.bytes.substr(entry.size + 1),
                  std::move(raw.storage)};
  if (raw.bytes[entry.size] != '\0' ||
      payload_checksum(payload.image, payload.kernel_table) != entry.payload.checksum) {
    fail_damaged_payload(entry, "its checksum is wrong");
  }
  return payload;
}

}  // namespace devbin
