#include "build_tools/embed/source_text.h"

#include <fmt/core.h>

#include <algorithm>

namespace devbin {
namespace {

bool is_identifier_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

}  // namespace

bool is_c_identifier(std::string_view text) {
  return !text.empty() && (text[0] < '0' || text[0] > '9') &&
         std::ranges::all_of(text, is_identifier_character);
}

std::string string_literal(std::string_view text) {
  // Three octal digits end an escape, whatever follows. Escaping '?' rules out trigraphs.
  std::string literal = "\"";
  for (const char c : text) {
    if (is_identifier_character(c) || std::string_view(" +-./").find(c) != std::string_view::npos) {
      literal += c;
    } else {
      literal += fmt::format("\\{:03o}", static_cast<unsigned char>(c));
    }
  }
  return literal + '"';
}

}  // namespace devbin
