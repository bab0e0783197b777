#include "runtime/pack/streams.h"

#include <zstd.h>

#include <cstring>
#include <new>

#include "runtime/pack/byte_reader.h"

namespace devbin {
namespace {

constexpr const char* kShortFile = "the file is too short";

ByteReader reader_at(std::string_view file, uint64_t offset) {
  ByteReader reader(file, kShortFile);
  reader.take(offset);
  return reader;
}

void prepend_frame(FrameChain& chain, std::string_view frame, uint64_t max_size, uint32_t version) {
  if (chain.size() == max_chain_length(version)) fail(Fault::kBadInput, "it has too many bases");
  // zstd reports a damaged header as a huge size.
  const uint64_t size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (size > max_size) fail(Fault::kBadInput, "its size is wrong");
  chain.insert(chain.begin(), {frame, size});
}

/// In format 1, a base is another entry's payload.
FrameChain read_entry_chain(const Toc& toc, PayloadRecord link, std::string_view file) {
  FrameChain chain;
  for (;; link = toc.entry(link.base_entry()).payload) {
    if (link.codec != PayloadCodec::kZstd) fail(Fault::kBadInput, "its base is not compressed");
    prepend_frame(chain, reader_at(file, link.offset).take(link.stored_size), link.size(), 1);
    if (chain.front().size != link.size()) fail(Fault::kBadInput, "its size is wrong");
    if (link.base_entry() == kNoBase) return chain;
  }
}

FrameChain read_stream_chain(std::string_view file, uint64_t offset, uint64_t max_size) {
  FrameChain chain;
  while (true) {
    ByteReader reader = reader_at(file, offset);
    const auto checksum = reader.fixed<uint32_t>();
    const char* const start = reader.rest().data();
    const uint64_t base_distance = reader.varint();
    const std::string_view frame = reader.take(reader.varint());
    if (checksum != stream_checksum({start, frame.data() + frame.size()})) {
      fail(Fault::kBadInput, "its checksum is wrong");
    }
    prepend_frame(chain, frame, max_size, 2);
    if (base_distance == 0) return chain;
    if (base_distance > offset) fail(Fault::kBadInput, "its base is out of bounds");
    offset -= base_distance;
    if (chain.size() == 1) max_size = max_chain_size(chain.back().size);
    max_size -= chain.front().size;
  }
}

}  // namespace

std::vector<FrameChain> read_chains(const Toc& toc, const TocEntry& entry, std::string_view file) {
  const PayloadRecord& record = entry.payload;
  if (toc.version() == 1) return {read_entry_chain(toc, record, file)};
  const uint64_t max_size = max_stream_size(record.size());
  std::vector<FrameChain> chains = {read_stream_chain(file, record.offset, max_size)};
  if (record.codec == PayloadCodec::kColumns && record.link != 0) {
    chains.push_back(read_stream_chain(file, record.link, max_size));
  }
  return chains;
}

uint64_t chain_buffer_size(const FrameChain& chain) {
  uint64_t total = 0;
  for (const ChainFrame& frame : chain) total += pack_aligned(frame.size);
  return total;
}

ChainDecompressor::ChainDecompressor() : context_(ZSTD_createDCtx(), ZSTD_freeDCtx) {
  if (context_ == nullptr) throw std::bad_alloc();
}

std::string_view ChainDecompressor::decompress(const FrameChain& chain, char* buffer) {
  std::string_view content;
  uint64_t offset = 0;
  for (const auto& [frame, size] : chain) {
    char* start = buffer + offset;
    // The writer uses no base that starts with the magic number of a dictionary, so zstd takes this
    // as a plain prefix. With refPrefix, zstd would assume cold memory and pick a slower decoder.
    const size_t result = ZSTD_decompress_usingDict(context_.get(), start, size, frame.data(),
                                                    frame.size(), buffer, offset);
    if (result != size) fail(Fault::kBadInput, "it cannot be decompressed");
    std::memset(start + size, 0, pack_aligned(size) - size);
    content = {start, size};
    offset += pack_aligned(size);
  }
  return content;
}

}  // namespace devbin
