#include "support/tokens.h"

#include <algorithm>
#include <cctype>

namespace devbin {
namespace {

size_t end_of_literal(std::string_view text, size_t start) {
  size_t at = start + 1;
  while (at < text.size() && text[at] != text[start] && text[at] != '\n') {
    at += text[at] == '\\' ? 2 : 1;
  }
  return std::min(at + 1, text.size());
}

}  // namespace

std::vector<Token> tokenize(std::string_view text, std::string_view word_punctuation) {
  const auto is_in_word = [&](size_t at) {
    const auto c = static_cast<unsigned char>(text[at]);
    return std::isalnum(c) != 0 || c > 0x7f || word_punctuation.find(text[at]) != text.npos;
  };
  std::vector<Token> tokens;
  Token next{.starts_line = true};
  for (size_t at = 0, end = 0; at < text.size(); at = end) {
    const char c = text[at];
    end = at + 1;
    if (c == '\n' || c == '\r') {
      next = {.starts_line = true};
    } else if (c == ' ' || c == '\t' || c == '\f' || c == '\v') {
      end = std::min(text.find_first_not_of(" \t\f\v", at), text.size());
      next.space = text.substr(at, end - at);
    } else if (c == '/' && text.substr(at, 2) == "//") {
      end = std::min(text.find('\n', at), text.size());
    } else if (c == '/' && text.substr(at, 2) == "/*") {
      end = std::min(text.find("*/", at + 2), text.size() - 2) + 2;
      next.space = " ";
    } else {
      if (c == '"' || c == '\'') end = end_of_literal(text, at);
      while (is_in_word(at) && end < text.size() && is_in_word(end)) ++end;
      next.text = text.substr(at, end - at);
      tokens.push_back(next);
      next = {};
    }
  }
  return tokens;
}

bool is_any_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

}  // namespace devbin
