#include "support/text.h"

#include <algorithm>
#include <charconv>

#include "support/error.h"

namespace devbin {
namespace {

// A longer name was not typed by hand, and its edit distance would be slow to compute.
constexpr size_t kMaxSuggestionLength = 512;

// Edit distance in which swapping two adjacent characters costs less than any other edit.
size_t typo_distance(std::string_view a, std::string_view b) {
  constexpr size_t kSwap = 1;
  constexpr size_t kEdit = 2;
  std::vector<size_t> before(b.size() + 1), above(b.size() + 1), row(b.size() + 1);
  for (size_t j = 0; j <= b.size(); ++j) row[j] = j * kEdit;
  for (size_t i = 1; i <= a.size(); ++i) {
    before.swap(above);
    above.swap(row);
    row[0] = i * kEdit;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({above[j] + kEdit, row[j - 1] + kEdit,
                         above[j - 1] + (a[i - 1] == b[j - 1] ? 0 : kEdit)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], before[j - 2] + kSwap);
      }
    }
  }
  return row[b.size()];
}

}  // namespace

TextPiece::TextPiece(const char* text) : text_(text) {}
TextPiece::TextPiece(const std::string& text) : text_(text) {}

std::string concat_pieces(std::initializer_list<TextPiece> pieces) {
  using Kind = TextPiece::Kind;
  std::string text;
  for (const TextPiece& piece : pieces) {
    if (piece.kind_ == Kind::kText) text += piece.text_;
    if (piece.kind_ == Kind::kCharacter) text += static_cast<char>(piece.number_);
    if (piece.kind_ == Kind::kSigned) text += std::to_string(static_cast<int64_t>(piece.number_));
    if (piece.kind_ == Kind::kUnsigned) text += std::to_string(piece.number_);
  }
  return text;
}

void throw_failure(Fault fault, std::initializer_list<TextPiece> message) {
  throw Failure(fault, concat_pieces(message));
}

std::string join(std::span<const std::string> items, std::string_view separator) {
  std::string text;
  for (const std::string& item : items) {
    if (&item != items.data()) text += separator;
    text += item;
  }
  return text;
}

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> runs;
  size_t start = text.find_first_not_of(separators);
  while (start != std::string_view::npos) {
    const size_t end = std::min(text.find_first_of(separators, start), text.size());
    runs.push_back(text.substr(start, end - start));
    start = text.find_first_not_of(separators, end);
  }
  return runs;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

bool has_name(std::span<const std::string> names, std::string_view name) {
  const std::string wanted = lower_case(name);
  return std::ranges::any_of(names, [&](const auto& each) { return lower_case(each) == wanted; });
}

bool is_spelled_with(std::string_view text, std::string_view punctuation) {
  const std::string allowed = concat("abcdefghijklmnopqrstuvwxyz0123456789", punctuation);
  return !text.empty() && text.find_first_not_of(allowed) == std::string_view::npos;
}

std::optional<uint32_t> parse_number(std::string_view text) {
  uint32_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return number;
}

std::string suggest_closest(std::string_view typed, std::span<const std::string> known) {
  if (typed.size() > kMaxSuggestionLength) return "";
  const std::string wanted = lower_case(typed);
  const std::string* closest = nullptr;
  size_t minimum = std::max<size_t>(typed.size(), 2) + 1;  // Half of the letters may be wrong.
  for (const std::string& name : known) {
    if (name.size() > kMaxSuggestionLength) continue;
    const size_t distance = typo_distance(wanted, lower_case(name));
    if (distance < minimum) {
      minimum = distance;
      closest = &name;
    }
  }
  return closest != nullptr ? concat("; closest is '", *closest, "'") : "";
}

}  // namespace devbin
