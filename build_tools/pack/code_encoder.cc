// Writes the code stream: repeated runs of instructions become copies, and the others are grouped
// by opcode and stored as columns.
#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <map>
#include <unordered_map>
#include <utility>

#include "build_tools/pack/column_encoder.h"
#include "runtime/pack/byte_reader.h"
#include "runtime/pack/columns.h"
#include "runtime/pack/layout.h"

namespace devbin {
namespace {

struct CodeRow {
  uint32_t offset = 0;
  uint32_t width = 0;
  uint32_t opcode = 0;
};

/// The 16 bytes at `offset`, padded with zeros.
template <typename Element>
auto row_at(std::string_view code, size_t offset) {
  std::array<Element, kMaxRowWidth / sizeof(Element)> row{};
  if (code.size() - offset >= sizeof row) {
    std::memcpy(row.data(), code.data() + offset, sizeof row);
  } else {
    std::memcpy(row.data(), code.data() + offset, code.size() - offset);
  }
  return row;
}

std::vector<CodeRow> split_rows(std::string_view code, const InstructionSet& instructions) {
  std::vector<CodeRow> rows;
  rows.reserve(code.size() / kMaxRowWidth);
  for (uint32_t offset = 0; offset < code.size(); offset += rows.back().width) {
    const auto [opcode, size] = instructions.decode(row_at<uint32_t>(code, offset));
    rows.push_back({offset, std::min<uint32_t>(size, code.size() - offset), opcode});
  }
  return rows;
}

/// Finds earlier occurrences of runs of instructions, by chains of equal hashes.
class CopyFinder {
 public:
  /// A shorter run is cheaper to leave in the columns, where zstd finds it.
  static constexpr size_t kMinimumSize = 512;

  struct Copy {
    size_t size = 0;
    size_t distance = 0;
  };

  CopyFinder(std::string_view code, std::span<const CodeRow> rows)
      : code_(code),
        rows_(rows),
        shift_(std::countl_zero(rows.size())),
        latest_(size_t{1} << (64 - shift_), kNone),
        earlier_(rows.size()) {}

  /// Remembers the row, and returns the latest one that may begin the same run.
  uint32_t insert(uint32_t row) {
    const size_t offset = rows_[row].offset;
    if (code_.size() - offset < kMinimumSize) return kNone;
    uint64_t hash = 0;
    for (size_t at = 0; at < kMinimumSize; at += kMinimumSize / 8) {
      uint64_t word = 0;
      std::memcpy(&word, code_.data() + offset + at, sizeof word);
      hash = (std::rotl(hash, 23) + word) * 0x9E3779B97F4A7C15;
    }
    return earlier_[row] = std::exchange(latest_[hash >> shift_], row);
  }

  Copy longest(uint32_t row) {
    constexpr int kMaxTries = 16;
    const std::string_view wanted = code_.substr(rows_[row].offset);
    Copy best;
    uint32_t other = insert(row);
    for (int tries = 0; other != kNone && tries < kMaxTries; other = earlier_[other], ++tries) {
      const size_t distance = rows_[row].offset - rows_[other].offset;
      const char* source = wanted.data() - distance;
      size_t size = 0;
      while (wanted.size() - size >= 16 && std::memcmp(source + size, &wanted[size], 16) == 0)
        size += 16;
      while (size < wanted.size() && std::memcmp(source + size, &wanted[size], 4) == 0) size += 4;
      if (size > best.size && distance >= kMaxRowWidth) best = {size, distance};
    }
    return best;
  }

 private:
  static constexpr uint32_t kNone = UINT32_MAX;

  std::string_view code_;
  std::span<const CodeRow> rows_;
  int shift_;
  std::vector<uint32_t> latest_;
  std::vector<uint32_t> earlier_;
};

/// Returns the rows that no copy covers, and appends the list of copies to `copies`.
std::vector<CodeRow> remove_copies(std::string_view code, std::span<const CodeRow> rows,
                                   std::string& copies) {
  CopyFinder finder(code, rows);
  std::vector<CodeRow> kept;
  size_t kept_at_last_copy = 0;
  for (uint32_t row = 0; row < rows.size();) {
    const auto [size, distance] = finder.longest(row);
    if (size < CopyFinder::kMinimumSize) {
      kept.push_back(rows[row++]);
      continue;
    }
    const size_t start = rows[row].offset;
    size_t end = start + rows[row++].width;
    for (; row < rows.size() && end + rows[row].width <= start + size; end += rows[row++].width) {
      finder.insert(row);
    }
    append_varint(copies, kept.size() - std::exchange(kept_at_last_copy, kept.size()));
    append_varint(copies, (end - start) / 4);
    append_varint(copies, distance / 4);
  }
  return kept;
}

/// The number of rows for each key. Rows with equal keys can be one group.
using RowCounts = std::map<uint64_t, uint32_t>;

uint64_t group_key(const CodeRow& row) { return uint64_t{row.opcode} << 8 | row.width; }

/// The groups, after those with fewer than `minimum` rows have lost the bits outside `mask`.
RowCounts merge_rare_groups(const RowCounts& groups, uint32_t minimum, uint64_t mask) {
  RowCounts merged;
  for (const auto& [key, rows] : groups) merged[rows < minimum ? key & mask : key] += rows;
  return merged;
}

/// An opcode should have the same id in every image, or an image would not match its base. So ids
/// come from a hash, and the larger group wins a collision.
std::map<uint64_t, uint8_t> assign_group_ids(const RowCounts& groups) {
  std::vector<std::pair<uint32_t, uint64_t>> largest_first;
  for (const auto& [key, rows] : groups) largest_first.emplace_back(rows, key);
  std::ranges::sort(largest_first, std::greater());
  std::map<uint64_t, uint8_t> ids;
  std::array<bool, kMaxRowGroups> taken{};
  for (const auto& [rows, key] : largest_first) {
    const uint64_t mixed = key * 0x9E3779B97F4A7C15;
    const uint64_t hash = (mixed ^ mixed >> 29) * 0xD6E8FEB86659FD93;
    auto id = static_cast<uint8_t>(hash >> 56);
    while (taken[id]) id += hash >> 40 | 1;  // An odd step visits every id.
    taken[id] = true;
    ids[key] = id;
  }
  return ids;
}

/// One byte for each row. A rare opcode loses its modifier. If there are still too many groups, the
/// rarest share one group for each width.
std::string assign_groups(std::span<const CodeRow> rows) {
  constexpr uint32_t kMinimumRowsForModifier = 8;
  constexpr uint64_t kWithoutModifier = ~uint64_t{0xff00};
  constexpr uint64_t kOnlyWidth = 0xff;
  std::unordered_map<uint64_t, uint32_t> by_key;
  for (const CodeRow& row : rows) ++by_key[group_key(row)];
  const RowCounts opcodes =
      merge_rare_groups({by_key.begin(), by_key.end()}, kMinimumRowsForModifier, kWithoutModifier);
  RowCounts groups = opcodes;
  for (uint32_t minimum = 2; groups.size() > kMaxRowGroups; minimum += 1 + minimum / 4) {
    groups = merge_rare_groups(opcodes, minimum, kOnlyWidth);
  }

  const std::map<uint64_t, uint8_t> ids = assign_group_ids(groups);
  for (auto& [key, rows_then_id] : by_key) {
    const uint64_t opcode = rows_then_id < kMinimumRowsForModifier ? key & kWithoutModifier : key;
    rows_then_id = ids.at(ids.contains(opcode) ? opcode : key & kOnlyWidth);
  }
  std::string row_groups;
  row_groups.reserve(rows.size());
  for (const CodeRow& row : rows) row_groups += static_cast<char>(by_key[group_key(row)]);
  return row_groups;
}

struct ColumnGroup {
  uint32_t rows = 0;
  uint32_t width = 0;
  std::array<uint8_t, kMaxRowWidth> first{};
  std::array<uint8_t, kMaxRowWidth> differences{};
  uint32_t varying_mask = 0;
  std::array<size_t, kMaxRowWidth> columns{};  ///< Where each column's next byte goes.
};

using ColumnGroups = std::array<ColumnGroup, kMaxRowGroups>;

/// Also appends the table of groups to `stream`.
void find_varying_bytes(std::string_view code, std::span<const CodeRow> rows,
                        std::string_view row_groups, ColumnGroups& groups, std::string& stream) {
  for (size_t i = 0; i < rows.size(); ++i) {
    ColumnGroup& group = groups[static_cast<uint8_t>(row_groups[i])];
    const auto row = row_at<uint8_t>(code, rows[i].offset);
    if (group.rows++ == 0) {
      group.first = row;
      group.width = rows[i].width;
    }
    for (size_t byte = 0; byte < row.size(); ++byte) {
      group.differences[byte] |= row[byte] ^ group.first[byte];
    }
  }
  for (ColumnGroup& group : groups) {
    if (group.rows == 0) continue;
    std::string constants;
    for (uint32_t byte = 0; byte < group.width; ++byte) {
      if (group.differences[byte] != 0) {
        group.varying_mask |= 1U << byte;
      } else {
        constants += static_cast<char>(group.first[byte]);
      }
    }
    stream += static_cast<char>(group.width);
    stream += record_bytes(static_cast<uint16_t>(group.varying_mask));
    stream += constants;
  }
}

/// Appends the classes and room for the columns to `stream`.
void place_columns(std::span<const uint16_t> byte_classes, ColumnGroups& groups, Stream& stream) {
  std::vector<uint16_t> classes(byte_classes.begin(), byte_classes.end());
  classes.push_back(UINT16_MAX);
  stream.bytes += static_cast<char>(classes.size());
  for (const uint16_t mask : classes) stream.bytes += record_bytes(mask);

  size_t offset = stream.bytes.size();
  uint32_t placed = 0;
  for (const uint16_t mask : classes) {
    stream.breaks.push_back(offset);
    for (ColumnGroup& group : groups) {
      for (uint32_t rest = mask & ~placed & group.varying_mask; rest != 0; rest &= rest - 1) {
        group.columns[std::countr_zero(rest)] = std::exchange(offset, offset + group.rows);
      }
    }
    placed |= mask;
  }
  stream.bytes.resize(offset);
}

}  // namespace

Stream encode_code_stream(std::string_view code, const InstructionSet& instructions) {
  std::string copies;
  const std::vector<CodeRow> rows = remove_copies(code, split_rows(code, instructions), copies);
  const std::string row_groups = assign_groups(rows);

  Stream stream;
  for (const std::string_view part : {std::string_view(copies), std::string_view(row_groups)}) {
    append_varint(stream.bytes, part.size());
    stream.bytes += part;
    stream.breaks.push_back(stream.bytes.size());
  }
  ColumnGroups groups;
  find_varying_bytes(code, rows, row_groups, groups, stream.bytes);
  place_columns(instructions.byte_classes, groups, stream);

  char* const bytes = stream.bytes.data();
  for (size_t i = 0; i < rows.size(); ++i) {
    ColumnGroup& group = groups[static_cast<uint8_t>(row_groups[i])];
    const char* row = code.data() + rows[i].offset;
    for (uint32_t rest = group.varying_mask; rest != 0; rest &= rest - 1) {
      const int byte = std::countr_zero(rest);
      bytes[group.columns[byte]++] = row[byte];
    }
  }
  return stream;
}

}  // namespace devbin
