
#include <algorithm>
#include <cstring>
#include <optional>

#include "support/error.h"
#include "support/files.h"
#include "support/process.h"

namespace devbin {
namespace {

void append_arguments(std::string_view text, std::vector<std::string>& arguments) {
  std::optional<std::string> argument;
  char quote = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (quote == 0 && std::string_view(" \t\r\n").find(c) != std::string_view::npos) {
      if (argument) arguments.push_back(*argument);
      argument.reset();
      continue;
    }
    if (!argument) argument.emplace();
    if (c == '\\' && i + 1 < text.size()) {
      *argument += text[++i];
      if (quote == 0 && (text[i] == '\r' || text[i] == '\n')) {
        fail(Fault::kBadInput, "line ", std::ranges::count(text.substr(0, i), '\n') + 1,
             " ends in a backslash; remove it, since the arguments continue on the next line "
             "without it");
      }
    } else if (c == quote) {
      quote = 0;
    } else if (quote == 0 && (c == '"' || c == '\'')) {
      quote = c;
    } else {
      *argument += c;
    }
  }
  if (quote != 0) {
    fail(Fault::kBadInput, "a ", quote, " is never closed; close it, or put a backslash before it");
  }
  if (argument) arguments.push_back(*argument);
}

std::string quote_argument(const std::string& argument) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::strchr("_-+=/.,:@%", c) != nullptr;
  };
  if (!argument.empty() && std::ranges::all_of(argument, is_plain)) return argument;
  std::string quoted = "'";
  for (const char c : argument) quoted += c == '\'' ? "'\\''" : std::string(1, c);
  return quoted + "'";
}

}  // namespace

std::vector<std::string> split_words(std::string_view text) {
  std::vector<std::string> arguments;
  about(text, [&] { append_arguments(text, arguments); });
  return arguments;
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
    about(argument, [&] { append_arguments(text, expanded); });
  }
  return expanded;
}

std::string quote_command(const CommandLine& command) {
  CommandLine quoted;
  std::ranges::transform(command, std::back_inserter(quoted), quote_argument);
  return join(quoted, " ");
}

}  // namespace devbin
