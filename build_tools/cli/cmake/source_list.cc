// Starlark is tokenized, and never evaluated: all but literal lists is skipped or rejected.
#include "build_tools/cli/cmake/call.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>
#include <span>

#include "support/error.h"

namespace devbin {
namespace {

struct StarlarkToken {
  enum Kind { kWord, kString, kMark } kind;
  std::string_view text;  ///< A string's is what stands between its quotes.
  size_t line;

  bool is(std::string_view mark) const { return kind == kMark && text == mark; }
};

/// One logical line.
struct StarlarkStatement {
  bool indented = false;
  std::vector<StarlarkToken> tokens;
};

template <typename... Parts>
[[noreturn]] void fail_at_line(size_t line, const Parts&... parts) {
  fail(Fault::kBadInput, "line ", line, ": ", parts...);
}

bool is_starlark_word(char c) { return is_spelled_with(lower_case({&c, 1}), "_"); }

/// Takes the string off the front of `text`.
StarlarkToken take_string(std::string_view& text, size_t& line) {
  const bool is_triple = text.starts_with(std::string(3, text[0]));
  const std::string_view quote = text.substr(0, is_triple ? 3 : 1);
  size_t end = quote.size();
  for (; end < text.size() && !text.substr(end).starts_with(quote); ++end) {
    if (text[end] == '\n' && !is_triple) break;
    if (text[end] == '\\') ++end;
  }
  if (end >= text.size() || text[end] == '\n') fail_at_line(line, "a string is never closed");
  const StarlarkToken token{StarlarkToken::kString, text.substr(quote.size(), end - quote.size()),
                            line};
  line += std::ranges::count(token.text, '\n');
  text.remove_prefix(end + quote.size());
  return token;
}

std::vector<StarlarkStatement> split_statements(std::string_view text) {
  std::vector<StarlarkStatement> statements(1);
  size_t line = 1;
  int depth = 0;
  while (!text.empty()) {
    StarlarkStatement& statement = statements.back();
    const char c = text[0];
    size_t length = 1;
    if (c == '"' || c == '\'') {
      statement.tokens.push_back(take_string(text, line));
      continue;
    }
    if (c == '#') {
      length = std::min(text.find('\n'), text.size());
    } else if (text.starts_with("\\\n") || text.starts_with("\\\r\n")) {
      length = text.find('\n') + 1;
      ++line;
    } else if (c == '\n' || (c == ';' && depth <= 0)) {
      line += c == '\n';
      if (depth <= 0 && statement.tokens.empty()) statement.indented = false;
      if (depth <= 0 && !statement.tokens.empty()) statements.emplace_back();
    } else if (c == ' ' || c == '\t' || c == '\r') {
      statement.indented |= statement.tokens.empty();
    } else if (is_starlark_word(c)) {
      length = std::ranges::find_if_not(text, is_starlark_word) - text.begin();
      statement.tokens.push_back({StarlarkToken::kWord, text.substr(0, length), line});
    } else {
      depth += (c == '[' || c == '(' || c == '{') - (c == ']' || c == ')' || c == '}');
      statement.tokens.push_back({StarlarkToken::kMark, text.substr(0, 1), line});
    }
    text.remove_prefix(length);
  }
  return statements;
}

std::string listed_path(const StarlarkToken& token) {
  const std::string text(token.text);
  const std::filesystem::path path = text;
  if (text.empty() || std::ranges::any_of(text, [](unsigned char c) { return c < ' '; }) ||
      text.find('\\') != std::string::npos) {
    fail_at_line(token.line, "\"", text,
                 "\" is not a plain path; write it with '/' and no escapes");
  }
  if (path.is_absolute() || std::count(path.begin(), path.end(), "..") > 0) {
    fail_at_line(token.line, "'", text, "' is ", path.is_absolute() ? "absolute" : "a '..' path",
                 "; name a file below the list's own directory");
  }
  return text;
}

/// `tokens` are those of `NAME = [...]`.
std::vector<std::string> read_literal_list(std::span<const StarlarkToken> tokens) {
  const std::string_view name = tokens[0].text;
  size_t next = 1;
  const auto reject = [&] {
    if (next == tokens.size()) fail_at_line(tokens[0].line, "the list ", name, " is never closed");
    fail_at_line(tokens[next].line, name, " is not a literal list, because of '", tokens[next].text,
                 "'; write it as ", name, R"( = ["a.c", "b.c"])");
  };
  const auto take = [&](std::string_view mark) {
    const bool is_there = next < tokens.size() && tokens[next].is(mark);
    next += is_there;
    return is_there;
  };
  if (!take("=") || !take("[")) reject();
  std::vector<std::string> paths;
  std::set<std::string_view> seen;
  while (!take("]")) {
    if (next == tokens.size() || tokens[next].kind != StarlarkToken::kString) reject();
    const StarlarkToken& token = tokens[next++];
    if (!seen.insert(token.text).second) {
      fail_at_line(token.line, "'", token.text, "' is listed twice");
    }
    paths.push_back(listed_path(token));
    if (!take(",") && (next == tokens.size() || !tokens[next].is("]"))) reject();
  }
  if (next != tokens.size()) reject();
  if (paths.empty()) fail_at_line(tokens[0].line, "the list ", name, " is empty; add the sources");
  return paths;
}

}  // namespace

std::vector<std::string> parse_source_list(std::string_view text, std::string_view name) {
  const std::vector<StarlarkStatement> statements = split_statements(text);
  // By name, the statements that set or change a variable which may be a list.
  std::map<std::string, std::vector<std::span<const StarlarkToken>>> variables;
  for (const auto& [indented, tokens] : statements) {
    if (indented || tokens.size() < 3 || tokens[0].kind != StarlarkToken::kWord) continue;
    const std::string variable(tokens[0].text);
    const bool is_scalar = tokens.size() == 3 && tokens[2].kind != StarlarkToken::kMark;
    if ((tokens[1].is("=") && (!is_scalar || variable == name)) || variables.contains(variable)) {
      variables[variable].emplace_back(tokens);
    }
  }
  std::vector<std::string> names;
  names.reserve(variables.size());
  for (const auto& [variable, uses] : variables) names.push_back(variable);
  if (names.empty()) fail(Fault::kBadInput, R"(it holds no literal list; write NAME = ["a.c"])");
  if (name.empty() && names.size() > 1) {
    fail(Fault::kBadInput, "it holds several lists (", join(names, ", "),
         "); give the name of one after the file");
  }
  const auto found = name.empty() ? variables.begin() : variables.find(std::string(name));
  if (found == variables.end()) {
    fail(Fault::kBadInput, "it has no list ", name, ", only ", join(names, ", "));
  }
  if (found->second.size() > 1) {
    fail_at_line(found->second[1][0].line, found->first,
                 " is not a literal list, as it is changed here; assign the complete list once");
  }
  return read_literal_list(found->second[0]);
}

}  // namespace devbin
