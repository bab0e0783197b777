// Splits C, PTX and LLVM IR into tokens, without a compiler.
#pragma once

#include <string_view>
#include <vector>

namespace devbin {

/// Its views point into the text.
struct Token {
  std::string_view text;
  std::string_view space;  ///< The blanks just before it, on its own line.
  bool starts_line = false;
};

/// A word is a run of letters, digits, bytes past ASCII and `word_punctuation`. Any other character
/// is a token alone. Comments are dropped.
std::vector<Token> tokenize(std::string_view text, std::string_view word_punctuation);

bool is_any_of(std::string_view word, std::initializer_list<std::string_view> words);

}  // namespace devbin
