// Decodes the data stream of the column codec: everything in a payload but its code.
#include <array>
#include <cstring>

#include "runtime/pack/byte_reader.h"
#include "runtime/pack/columns.h"

namespace devbin {
namespace {

uint32_t load_word(const char* at) {
  uint32_t word = 0;
  std::memcpy(&word, at, sizeof word);
  return word;
}

/// Writes one word of each record, starting at `word`.
template <int kPlanes>
void decode_table_word(const char* planes, size_t records, WordPredictor predictor, char* word,
                       size_t stride) {
  uint32_t predicted = 0;
  for (size_t i = 0; i < records; ++i, word += stride) {
    uint32_t value = 0;
    for (int plane = 0; plane < kPlanes; ++plane) {
      value |= uint32_t{static_cast<uint8_t>(planes[plane * records + i])} << 8 * plane;
    }
    if (predictor != WordPredictor::kNone) {
      value = predicted + (value >> 1 ^ -(value & 1));
      predicted = predictor == WordPredictor::kPrevious ? value : value + load_word(word + 8);
    }
    std::memcpy(word, &value, sizeof value);
  }
}

void decode_table(ByteReader& extents, ByteReader& data, std::span<char> table) {
  constexpr std::array kDecoders = {decode_table_word<0>, decode_table_word<1>,
                                    decode_table_word<2>, decode_table_word<3>,
                                    decode_table_word<4>};
  const size_t words = extents.fixed<uint8_t>();
  const size_t stride = 4 * words;
  if (words == 0 || words > kMaxTableWords || table.size() % stride != 0) {
    fail(Fault::kBadInput, "a table has a wrong record size");
  }
  const size_t records = table.size() / stride;
  std::memset(table.data(), 0, table.size());
  // The last word comes first, because kPreviousEnd reads a later word.
  for (size_t word = words; word-- > 0;) {
    const auto mode = extents.fixed<uint8_t>();
    const size_t planes = mode % (1U << kWordPredictorShift);
    const auto predictor = static_cast<WordPredictor>(mode >> kWordPredictorShift);
    if (planes >= kDecoders.size() || predictor > WordPredictor::kPreviousEnd ||
        (predictor == WordPredictor::kPreviousEnd && word + 2 >= words)) {
      fail(Fault::kBadInput, "a table has an unknown mode");
    }
    if (mode == 0) continue;
    kDecoders[planes](data.take(planes * records).data(), records, predictor,
                      table.data() + 4 * word, stride);
  }
}

}  // namespace

CodeExtent decode_data_stream(std::string_view stream, std::span<char> payload) {
  constexpr const char* kTruncated = "its data stream is truncated";
  ByteReader data(stream, kTruncated);
  ByteReader extents(data.take(data.varint()), kTruncated);
  CodeExtent code;
  size_t offset = 0;
  while (!extents.rest().empty()) {
    const uint64_t size_and_kind = extents.varint();
    const uint64_t size = size_and_kind / 4;
    if (size == 0 || size > payload.size() - offset) fail(Fault::kBadInput, "its size is wrong");
    const std::span<char> extent = payload.subspan(offset, size);
    switch (static_cast<ExtentKind>(size_and_kind % 4)) {
      case ExtentKind::kBytes:
        std::memcpy(extent.data(), data.take(size).data(), size);
        break;
      case ExtentKind::kZeros:
        std::memset(extent.data(), 0, size);
        break;
      case ExtentKind::kCode:
        if (code.size != 0) fail(Fault::kBadInput, "it has two code extents");
        code = {offset, size};
        break;
      case ExtentKind::kTable:
        decode_table(extents, data, extent);
        break;
    }
    offset += size;
  }
  if (offset != payload.size() || !data.rest().empty()) fail(Fault::kBadInput, "its size is wrong");
  return code;
}

}  // namespace devbin
