// The decoder of the column codec, which docs/pack-format.md specifies. It knows no instruction set
// and no file format: it only puts bytes back in order.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace devbin {

/// Rows are moved 16 bytes at a time, so the decoder may read this far past the end of a code
/// stream, and write this far past the end of the code.
inline constexpr size_t kColumnSlack = 16;

inline constexpr uint32_t kMaxRowWidth = 16;
inline constexpr uint32_t kMaxRowGroups = 256;

enum class ExtentKind : uint8_t { kBytes = 0, kZeros = 1, kCode = 2, kTable = 3 };

inline constexpr uint32_t kMaxTableWords = 64;

/// What a table stores for one 32-bit word of each record.
enum class WordPredictor : uint8_t {
  kNone = 0,
  kPrevious = 1,     ///< The difference from the previous record's word.
  kPreviousEnd = 2,  ///< The same, less the word 8 bytes after that one: an offset and its size.
};

/// A word's mode has its number of byte planes in the low bits, and its predictor above them.
inline constexpr int kWordPredictorShift = 3;

struct CodeExtent {
  size_t offset = 0;
  size_t size = 0;
};

/// Fills `payload` from a data stream, except for its code extent, which it returns. The size is 0
/// if there is none. Throws kBadInput unless the stream describes exactly that many bytes.
CodeExtent decode_data_stream(std::string_view stream, std::span<char> payload);

/// Fills `code`. kColumnSlack bytes must be readable after `stream`, and writable after `code`;
/// the latter keep their values. Throws kBadInput unless the stream describes exactly that many
/// bytes.
void decode_code_stream(std::string_view stream, std::span<char> code);

}  // namespace devbin
