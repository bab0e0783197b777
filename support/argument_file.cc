#include "support/argument_file.h"

#include <algorithm>
#include <optional>

#include "support/error.h"
#include "support/files.h"

namespace devbin {
namespace {

void append_words(std::string_view text, std::vector<std::string>& words) {
  std::optional<std::string> word;
  char quote = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (quote == 0 && std::string_view(" \t\r\n").find(c) != std::string_view::npos) {
      if (word) words.push_back(*word);
      word.reset();
      continue;
    }
    if (!word) word.emplace();
    if (c == '\\' && i + 1 < text.size()) {
      *word += text[++i];
      if (quote == 0 && (text[i] == '\r' || text[i] == '\n')) {
        fail(Fault::kBadInput, "line ", std::ranges::count(text.substr(0, i), '\n') + 1,
             " ends in a backslash; remove it, as the words go on in the next line anyway");
      }
    } else if (c == quote) {
      quote = 0;
    } else if (quote == 0 && (c == '"' || c == '\'')) {
      quote = c;
    } else {
      *word += c;
    }
  }
  if (quote != 0) {
    fail(Fault::kBadInput, "a ", quote, " is never closed; close it, or put a backslash before it");
  }
  if (word) words.push_back(*word);
}

}  // namespace

std::vector<std::string> split_words(std::string_view text) {
  std::vector<std::string> words;
  about(text, [&] { append_words(text, words); });
  return words;
}

std::vector<std::string> expand_argument_files(const std::vector<std::string>& arguments) {
  std::vector<std::string> expanded;
  bool verbatim = false;
  for (const std::string& argument : arguments) {
    verbatim |= argument == "--";
    if (verbatim || !argument.starts_with('@')) {
      expanded.push_back(argument);
      continue;
    }
    const std::string text = read_text_file(argument.substr(1));
    about(argument, [&] { append_words(text, expanded); });
  }
  return expanded;
}

}  // namespace devbin
