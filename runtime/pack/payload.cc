#include "runtime/pack/payload.h"

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <new>
#include <utility>
#include <vector>

#include "runtime/pack/columns.h"
#include "runtime/pack/streams.h"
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
  std::shared_ptr<char> memory(static_cast<char*>(operator new(size, kAlignment)),
                               [](char* bytes) { operator delete(bytes, kAlignment); });
  prefault_pages(memory.get(), size);
  return memory;
}

/// An uncompressed payload is used in place, unless the caller's memory is not aligned.
StoredBytes decode_uncompressed(const Toc& /*toc*/, const TocEntry& entry,
                                const StoredBytes& file) {
  const PayloadRecord& record = entry.payload;
  if (record.offset > file.bytes.size() || record.stored_size > file.bytes.size() - record.offset) {
    fail(Fault::kBadInput, "the file is too short");
  }
  if (record.stored_size != record.size()) fail(Fault::kBadInput, "its size is wrong");
  const std::string_view stored = file.bytes.substr(record.offset, record.stored_size);
  if (reinterpret_cast<uintptr_t>(stored.data()) % kPackAlignment == 0) {
    return {stored, file.storage};
  }
  const std::shared_ptr<char> copy = allocate_pack_aligned(stored.size());
  std::memcpy(copy.get(), stored.data(), stored.size());
  return {{copy.get(), stored.size()}, copy};
}

StoredBytes decode_zstd(const Toc& toc, const TocEntry& entry, const StoredBytes& file) {
  const FrameChain chain = read_chains(toc, entry, file.bytes).front();
  if (chain.back().size != entry.payload.size()) fail(Fault::kBadInput, "its size is wrong");
  const std::shared_ptr<char> buffer = allocate_pack_aligned(chain_buffer_size(chain));
  return {ChainDecompressor().decompress(chain, buffer.get()), buffer};
}

StoredBytes decode_columns(const Toc& toc, const TocEntry& entry, const StoredBytes& file) {
  const std::vector<FrameChain> chains = read_chains(toc, entry, file.bytes);
  const FrameChain& data_chain = chains.front();
  // Fresh pages cost more than a copy, so the data's bases borrow the payload's buffer.
  const bool borrows =
      data_chain.size() > 1 && chain_buffer_size(data_chain) <= entry.payload.size();
  const uint64_t scratch_size =
      std::max(borrows ? data_chain.back().size : chain_buffer_size(data_chain),
               chains.size() == 2 ? chain_buffer_size(chains.back()) : 0);
  const std::shared_ptr<char> scratch = allocate_pack_aligned(scratch_size + kColumnSlack);
  const std::shared_ptr<char> buffer = allocate_pack_aligned(entry.payload.size() + kColumnSlack);
  const std::span payload(buffer.get(), entry.payload.size());

  ChainDecompressor decompressor;
  std::string_view data =
      decompressor.decompress(data_chain, borrows ? buffer.get() : scratch.get());
  if (borrows) data = {scratch.get(), data.copy(scratch.get(), data.size())};
  const CodeExtent code = decode_data_stream(data, payload);
  if ((code.size != 0) != (chains.size() == 2)) {
    fail(Fault::kBadInput, "its two streams do not belong together");
  }
  if (code.size != 0) {
    decode_code_stream(decompressor.decompress(chains.back(), scratch.get()),
                       payload.subspan(code.offset, code.size));
  }
  return {{payload.data(), payload.size()}, buffer};
}

/// Returns entry.payload.size() bytes, aligned and not yet verified. Throws kBadInput.
using PayloadDecoder = StoredBytes (*)(const Toc& toc, const TocEntry& entry,
                                       const StoredBytes& file);

/// Indexed by PayloadCodec.
constexpr PayloadDecoder kPayloadDecoders[] = {decode_uncompressed, decode_zstd, decode_columns};

}  // namespace

void require_known_codec(const TocEntry& entry) {
  const auto codec = static_cast<uint32_t>(entry.payload.codec);
  if (codec < std::size(kPayloadDecoders)) return;
  fail(Fault::kNoMatch, "it is stored with the unknown codec ", codec, "; upgrade devbin");
}

StoredBytes open_payload_file(const Toc& toc, const TocEntry& entry,
                              const std::string& side_directory) {
  if (entry.side_file.empty()) return {toc.bytes()};
  const auto file = std::make_shared<MappedFile>(find_side_file(entry.side_file, side_directory));
  if (!file->bytes().starts_with(record_bytes(SideFileHeader{.version = toc.version()}))) {
    fail_damaged_payload(entry, "the file's header is wrong");
  }
  return {file->bytes(), file};
}

Payload decode_payload(const Toc& toc, const TocEntry& entry, const StoredBytes& file) {
  require_known_codec(entry);
  StoredBytes raw;
  try {
    raw = kPayloadDecoders[static_cast<size_t>(entry.payload.codec)](toc, entry, file);
  } catch (const Failure& failure) {
    fail_damaged_payload(entry, failure.what());
  }
  Payload payload{raw.bytes.substr(0, entry.size), raw.bytes.substr(entry.size + 1),
                  std::move(raw.storage)};
  if (raw.bytes[entry.size] != '\0' ||
      payload_checksum(payload.image, payload.kernel_table) != entry.payload.checksum) {
    fail_damaged_payload(entry, "its checksum is wrong");
  }
  return payload;
}

Payload read_payload(const Toc& toc, uint64_t index, const std::string& side_directory) {
  const TocEntry entry = toc.entry(index);
  return decode_payload(toc, entry, open_payload_file(toc, entry, side_directory));
}

}  // namespace devbin
