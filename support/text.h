// The string operations that names and messages need. The runtime links no formatting library.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace devbin {

/// One argument of concat() or fail(): text, a character or an integer. It does not own its text.
class TextPiece {
 public:
  explicit TextPiece(const char* text);
  explicit TextPiece(const std::string& text);
  explicit TextPiece(std::string_view text) : text_(text) {}
  explicit TextPiece(char character) : kind_(Kind::kCharacter), number_(uint8_t(character)) {}
  template <std::integral Integer>
  explicit TextPiece(Integer number)
      : kind_(std::signed_integral<Integer> ? Kind::kSigned : Kind::kUnsigned),
        number_(static_cast<uint64_t>(+number)) {}

 private:
  friend std::string concat_pieces(std::initializer_list<TextPiece> pieces);
  enum class Kind { kText, kCharacter, kSigned, kUnsigned };

  Kind kind_ = Kind::kText;
  std::string_view text_;
  uint64_t number_ = 0;
};

std::string concat_pieces(std::initializer_list<TextPiece> pieces);

/// Nearly every call instantiates this anew, so the work is done in a plain function.
template <typename... Parts>
std::string concat(const Parts&... parts) {
  return concat_pieces({TextPiece(parts)...});
}

std::string join(std::span<const std::string> items, std::string_view separator);

/// The non-empty runs of `text` between any of the characters in `separators`.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);

/// ASCII only, so that the result does not depend on the locale.
std::string lower_case(std::string_view text);

/// Whether `names` contains `name`, in any letter case.
bool has_name(std::span<const std::string> names, std::string_view name);

/// Whether `text` is not empty, and contains only lower-case letters, digits and `punctuation`.
bool is_spelled_with(std::string_view text, std::string_view punctuation);

/// Returns nullopt unless all of `text` is a decimal number that fits.
std::optional<uint32_t> parse_number(std::string_view text);

/// "; closest is 'x'" for the name in `known` nearest to `typed`; empty if none is close.
std::string suggest_closest(std::string_view typed, std::span<const std::string> known);

}  // namespace devbin
