// Writes the data stream: a list of extents, and the bytes of those that are not code or zeros.
#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "build_tools/pack/column_encoder.h"
#include "runtime/pack/byte_reader.h"
#include "runtime/pack/columns.h"

namespace devbin {
namespace {

/// One word of each record, as byte planes.
struct TableColumn {
  uint8_t mode = 0;
  std::string planes;
};

/// log2 in 256ths, linear between powers of two. With libm, a pack could depend on its version.
uint64_t rough_log2(uint64_t value) {
  const uint64_t exponent = std::bit_width(value) - 1;
  return 256 * exponent + (value << 8 >> exponent) - 256;
}

uint64_t plane_entropy(std::string_view plane) {
  std::array<uint32_t, 256> counts{};
  for (const char byte : plane) ++counts[static_cast<uint8_t>(byte)];
  uint64_t bits = plane.size() * rough_log2(plane.size());
  for (const uint32_t count : counts) bits -= count != 0 ? count * rough_log2(count) : 0;
  return bits;
}

TableColumn predict_word(std::string_view table, size_t stride, size_t word_offset,
                         WordPredictor predictor) {
  const auto word_at = [&](size_t offset) {
    uint32_t word = 0;
    std::memcpy(&word, table.data() + offset, sizeof word);
    return word;
  };
  std::vector<uint32_t> values;
  uint32_t predicted = 0;
  uint32_t used_bits = 0;
  for (size_t offset = word_offset; offset < table.size(); offset += stride) {
    const uint32_t word = word_at(offset);
    const uint32_t difference = word - predicted;
    values.push_back(predictor == WordPredictor::kNone ? word
                                                       : difference << 1 ^ -(difference >> 31));
    used_bits |= values.back();
    predicted = predictor == WordPredictor::kPreviousEnd ? word + word_at(offset + 8) : word;
  }
  const int planes = (32 - std::countl_zero(used_bits) + 7) / 8;
  TableColumn column{
      static_cast<uint8_t>(planes | static_cast<int>(predictor) << kWordPredictorShift)};
  column.planes.reserve(planes * values.size());
  for (int plane = 0; plane < planes; ++plane) {
    for (const uint32_t value : values) column.planes += static_cast<char>(value >> 8 * plane);
  }
  return column;
}

TableColumn best_table_column(std::string_view table, size_t stride, size_t word_offset) {
  const size_t records = table.size() / stride;
  TableColumn best;
  uint64_t lowest = UINT64_MAX;
  for (const WordPredictor predictor :
       {WordPredictor::kNone, WordPredictor::kPrevious, WordPredictor::kPreviousEnd}) {
    if (lowest == 0 || (predictor == WordPredictor::kPreviousEnd && word_offset + 8 >= stride))
      break;
    TableColumn column = predict_word(table, stride, word_offset, predictor);
    uint64_t cost = 0;
    for (size_t at = 0; at < column.planes.size(); at += records) {
      cost += plane_entropy(std::string_view(column.planes).substr(at, records));
    }
    if (cost >= lowest) continue;
    // A later predictor must win clearly, so that similar images choose the same one.
    lowest = cost - cost / 8;
    best = std::move(column);
  }
  return best;
}

class DataStreamWriter {
 public:
  /// Long runs of zeros are left out, which saves time more than bytes.
  void add_bytes(std::string_view bytes) {
    constexpr size_t kMinimumZeros = 256;
    static const std::string zeros(kMinimumZeros, '\0');
    for (size_t probe = 0; probe + kMinimumZeros <= bytes.size();) {
      if (bytes.compare(probe, kMinimumZeros, zeros) != 0) {
        probe += kMinimumZeros / 2;
        continue;
      }
      const size_t start = bytes.find_last_not_of('\0', probe) + 1;
      const size_t end = std::min(bytes.find_first_not_of('\0', probe), bytes.size());
      add_extent(ExtentKind::kBytes, start);
      data_ += bytes.substr(0, start);
      add_extent(ExtentKind::kZeros, end - start);
      bytes.remove_prefix(end);
      probe = 0;
    }
    add_extent(ExtentKind::kBytes, bytes.size());
    data_ += bytes;
  }

  void add_table(std::string_view table, size_t stride) {
    add_extent(ExtentKind::kTable, table.size());
    extents_ += static_cast<char>(stride / 4);
    for (size_t word = stride / 4; word-- > 0;) {
      const TableColumn column = best_table_column(table, stride, 4 * word);
      extents_ += static_cast<char>(column.mode);
      data_ += column.planes;
    }
  }

  void add_extent(ExtentKind kind, uint64_t size) {
    if (size != 0) append_varint(extents_, 4 * size + static_cast<uint64_t>(kind));
  }

  Stream finish() const {
    Stream stream;
    append_varint(stream.bytes, extents_.size());
    stream.bytes.append(extents_).append(data_);
    return stream;
  }

 private:
  std::string extents_;
  std::string data_;
};

bool is_valid_table(const ImageTable& table, uint64_t payload_size) {
  const auto [offset, size] = table.range;
  return table.record_size != 0 && table.record_size % 4 == 0 &&
         table.record_size <= 4 * kMaxTableWords && size % table.record_size == 0 &&
         offset <= payload_size && size <= payload_size - offset;
}

/// Sorts the tables, joins adjacent ones of a kind, and drops those that cannot be used.
std::vector<ImageTable> usable_tables(std::vector<ImageTable> tables, uint64_t payload_size,
                                      ImageRange code) {
  std::ranges::stable_sort(tables, {}, [](const ImageTable& table) { return table.range.offset; });
  std::vector<ImageTable> joined;
  uint64_t end = 0;
  for (const ImageTable& table : tables) {
    const auto [offset, size] = table.range;
    if (!is_valid_table(table, payload_size) || offset < end ||
        (offset < code.offset + code.size && code.offset < offset + size)) {
      continue;
    }
    if (!joined.empty() && offset == end && joined.back().record_size == table.record_size) {
      joined.back().range.size += size;
    } else {
      joined.push_back(table);
    }
    end = offset + size;
  }
  constexpr uint64_t kMinimumRecords = 8;
  std::erase_if(joined, [](const ImageTable& table) {
    return table.range.size < kMinimumRecords * table.record_size;
  });
  return joined;
}

}  // namespace

Stream encode_data_stream(std::string_view payload, ImageRange code,
                          std::vector<ImageTable> tables) {
  DataStreamWriter writer;
  uint64_t offset = 0;
  const auto advance_to = [&](uint64_t end) {
    if (code.size != 0 && offset <= code.offset && code.offset < end) {
      writer.add_bytes(payload.substr(offset, code.offset - offset));
      writer.add_extent(ExtentKind::kCode, code.size);
      offset = code.offset + code.size;
    }
    writer.add_bytes(payload.substr(offset, end - offset));
  };
  for (const auto& [range, record_size] : usable_tables(std::move(tables), payload.size(), code)) {
    advance_to(range.offset);
    writer.add_table(payload.substr(range.offset, range.size), record_size);
    offset = range.offset + range.size;
  }
  advance_to(payload.size());
  return writer.finish();
}

}  // namespace devbin
