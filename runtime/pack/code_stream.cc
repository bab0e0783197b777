// Decodes the code stream of the column codec. A row is one instruction. Rows with the same opcode
// form a group, and each byte that varies within a group is stored as a column. For the rows
//
//   mov r1, r2;  add r3, r1;  mov r4, r3
//
// the stream has the groups [mov, add, mov], then for mov the columns [r1, r4] and [r2, r3].
#include <array>
#include <bit>
#include <cstring>
#include <memory>

#include "runtime/pack/byte_reader.h"
#include "runtime/pack/columns.h"
#include "support/mapped_file.h"

namespace devbin {
namespace {

// The compiler turns these into SSE2 on x86-64 and NEON on AArch64. AVX2 is no faster.
using RowVector = uint8_t __attribute__((vector_size(kMaxRowWidth)));
using RowBlock = std::array<RowVector, kMaxRowWidth>;

RowVector load_row(const char* at) {
  RowVector row;
  std::memcpy(&row, at, sizeof row);
  return row;
}

[[gnu::always_inline]] inline void interleave_halves(const RowBlock& from, RowBlock& to) {
#pragma GCC unroll 8
  for (size_t i = 0; i < 8; ++i) {
    to[2 * i] = __builtin_shufflevector(from[i], from[i + 8], 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5,
                                        21, 6, 22, 7, 23);
    to[2 * i + 1] = __builtin_shufflevector(from[i], from[i + 8], 8, 24, 9, 25, 10, 26, 11, 27, 12,
                                            28, 13, 29, 14, 30, 15, 31);
  }
}

struct RowGroup {
  RowBlock next_rows;
  RowVector varying;  ///< 0xff for each byte that has a column.
  RowVector constant;
  std::array<uint32_t, kMaxRowWidth> columns;  ///< Offsets in the stream; 0 for a constant byte.
  uint32_t varying_mask;
  uint32_t rows;
};

/// Transposes 16 bytes of each column into 16 rows. `stream` is advanced by the rows already used.
[[gnu::noinline]] void refill_rows(RowGroup& group, const char* stream) {
  RowBlock block;
  RowBlock other;
#pragma GCC unroll 16
  for (size_t i = 0; i < block.size(); ++i) block[i] = load_row(stream + group.columns[i]);
  interleave_halves(block, other);
  interleave_halves(other, block);
  interleave_halves(block, other);
  interleave_halves(other, block);
#pragma GCC unroll 16
  for (size_t i = 0; i < block.size(); ++i) {
    group.next_rows[i] = (block[i] & group.varying) | group.constant;
  }
}

using GroupCounts = std::array<uint32_t, kMaxRowGroups>;

GroupCounts count_rows(std::string_view row_groups) {
  // Four tables, so that a run of one group does not wait for its own increments.
  std::array<GroupCounts, 4> counts{};
  const auto* next = reinterpret_cast<const uint8_t*>(row_groups.data());
  size_t left = row_groups.size();
  for (; left >= 4; left -= 4, next += 4) {
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; ++i) ++counts[i][next[i]];
  }
  while (left > 0) ++counts[0][next[--left]];
  for (size_t i = 0; i < kMaxRowGroups; ++i) {
    counts[0][i] += counts[1][i] + counts[2][i] + counts[3][i];
  }
  return counts[0];
}

[[noreturn]] void fail_code_size() { fail(Fault::kBadInput, "its code has a wrong size"); }

class CodeDecoder {
 public:
  /// Checks that every row has a group, and that every column is within the stream.
  explicit CodeDecoder(std::string_view stream) : stream_(stream) {
    ByteReader reader(stream, kTruncated);
    copies_ = reader.take(reader.varint());
    row_groups_ = reader.take(reader.varint());
    read_groups(reader);
    place_columns(reader);
  }

  void decode(std::span<char> code) {
    char* out = code.data();
    // Rows are counted against the size first, so that they need no check one by one.
    if (row_bytes_ > code.size()) fail_code_size();
    uint64_t copy_bytes_left = code.size() - row_bytes_;
    for (ByteReader copies(copies_, kTruncated); !copies.rest().empty();) {
      const uint64_t rows = copies.varint();
      const uint64_t size = 4 * copies.varint();
      const uint64_t distance = 4 * copies.varint();
      if (rows > row_groups_.size() || size > copy_bytes_left) fail_code_size();
      out = write_rows(rows, out);
      if (distance < kMaxRowWidth || distance > static_cast<uint64_t>(out - code.data())) {
        fail(Fault::kBadInput, "a copy is out of bounds");
      }
      for (uint64_t i = 0; i < size; i += kMaxRowWidth) {
        std::memcpy(out + i, out + i - distance, kMaxRowWidth);
      }
      out += size;
      copy_bytes_left -= size;
    }
    if (copy_bytes_left != 0) fail_code_size();
    write_rows(row_groups_.size(), out);
  }

 private:
  static constexpr const char* kTruncated = "its code stream is truncated";

  void read_groups(ByteReader& reader) {
    const GroupCounts counts = count_rows(row_groups_);
    for (const uint32_t count : counts) group_count_ += count != 0 ? 1 : 0;
    groups_ = std::make_unique_for_overwrite<RowGroup[]>(group_count_);
    prefault_pages(reinterpret_cast<char*>(groups_.get()), group_count_ * sizeof(RowGroup));
    RowGroup* group = groups_.get();
    for (size_t id = 0; id < kMaxRowGroups; ++id) {
      if (counts[id] == 0) continue;
      const uint32_t width = reader.fixed<uint8_t>();
      const uint32_t mask = reader.fixed<uint16_t>();
      if (width == 0 || width > kMaxRowWidth || mask >> width != 0) {
        fail(Fault::kBadInput, "a group has a wrong width");
      }
      const char* constant = reader.take(width - std::popcount(mask)).data();
      std::array<char, kMaxRowWidth> constants{};
      for (uint32_t rest = ~mask & ((1U << width) - 1); rest != 0; rest &= rest - 1) {
        constants[std::countr_zero(rest)] = *constant++;
      }
      const auto low = static_cast<uint8_t>(mask);
      const auto high = static_cast<uint8_t>(mask >> 8);
      const RowVector bits = RowVector{low,  low,  low,  low,  low,  low,  low,  low,
                                       high, high, high, high, high, high, high, high} &
                             RowVector{1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
      group->varying = std::bit_cast<RowVector>(bits != 0);
      group->constant = load_row(constants.data());
      group->columns = {};
      group->varying_mask = mask;
      group->rows = counts[id];
      slots_[id] = {group++, 0, width};
      row_bytes_ += uint64_t{counts[id]} * width;
    }
  }

  /// Columns are ordered by class, then by group, then by byte.
  void place_columns(ByteReader& reader) {
    ByteReader classes(reader.take(2 * uint64_t{reader.fixed<uint8_t>()}), kTruncated);
    uint64_t offset = stream_.size() - reader.rest().size();
    uint32_t placed = 0;
    while (!classes.rest().empty()) {
      const uint32_t bytes = classes.fixed<uint16_t>() & ~placed;
      placed |= bytes;
      for (RowGroup& group : std::span(groups_.get(), group_count_)) {
        for (uint32_t rest = bytes & group.varying_mask; rest != 0; rest &= rest - 1) {
          group.columns[std::countr_zero(rest)] = static_cast<uint32_t>(offset);
          offset += group.rows;
        }
      }
    }
    if (placed != UINT16_MAX || offset != stream_.size() || offset > UINT32_MAX) {
      fail(Fault::kBadInput, "its columns do not fill its code stream");
    }
  }

  char* write_rows(size_t count, char* out) {
    const char* const stream = stream_.data();
    for (const char id : row_groups_.substr(0, count)) {
      Slot& slot = slots_[static_cast<uint8_t>(id)];
      const uint32_t used = slot.used++;
      const uint32_t width = slot.width;
      RowGroup& group = *slot.group;
      if (used % kMaxRowWidth == 0) [[unlikely]] {
        refill_rows(group, stream + used);
      }
      std::memcpy(out, &group.next_rows[used % kMaxRowWidth], kMaxRowWidth);
      out += width;
    }
    row_groups_.remove_prefix(count);
    return out;
  }

  struct Slot {
    RowGroup* group;
    uint32_t used;
    uint32_t width;
  };

  std::string_view stream_;
  std::string_view copies_;
  std::string_view row_groups_;  ///< One byte for each row that is not written yet.
  uint64_t row_bytes_ = 0;
  size_t group_count_ = 0;
  std::unique_ptr<RowGroup[]> groups_;
  std::array<Slot, kMaxRowGroups> slots_{};
};

}  // namespace

void decode_code_stream(std::string_view stream, std::span<char> code) {
  char* const end = code.data() + code.size();
  const RowVector following = load_row(end);
  CodeDecoder(stream).decode(code);
  std::memcpy(end, &following, sizeof following);
}

}  // namespace devbin
