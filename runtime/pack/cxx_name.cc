#include "runtime/pack/cxx_name.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "support/text.h"

namespace devbin {
namespace {

using Spellings = std::span<const std::pair<std::string_view, std::string_view>>;

// Every target has 64-bit longs and pointers.
constexpr std::pair<std::string_view, std::string_view> kStandardAliases[] = {
    {"int8_t", "signed char"}, {"uint8_t", "unsigned char"},
    {"int16_t", "short"},      {"uint16_t", "unsigned short"},
    {"int32_t", "int"},        {"uint32_t", "unsigned int"},
    {"int64_t", "long"},       {"uint64_t", "unsigned long"},
    {"intptr_t", "long"},      {"uintptr_t", "unsigned long"},
    {"ptrdiff_t", "long"},     {"size_t", "unsigned long"},
    {"_Bool", "bool"}};

constexpr std::pair<std::string_view, std::string_view> kSameInKeys[] = {
    {"half", "__half"},
    {"half2", "__half2"},
    {"nv_bfloat16", "__nv_bfloat16"},
    {"hip_bfloat16", "__nv_bfloat16"},
    {"__hip_bfloat16", "__nv_bfloat16"},
    {"nv_bfloat162", "__nv_bfloat162"},
    {"__hip_bfloat162", "__nv_bfloat162"},
    {"CUtensorMap", "CUtensorMap_st"},
    {"uint", "unsigned int"},
    {"ushort", "unsigned short"},
    {"true", "1"},
    {"false", "0"}};

std::string_view respell(Spellings spellings, std::string_view word) {
  const auto found = std::ranges::find(spellings, word, &Spellings::value_type::first);
  return found != spellings.end() ? found->second : word;
}

bool is_word_in(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

bool is_decimal_digit(char c) { return c >= '0' && c <= '9'; }

bool is_word_character(char c) {
  return is_decimal_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_' || c == '$' ||
         static_cast<unsigned char>(c) > 0x7f;
}

/// Removes "std::", "cuda::std::" or "::" from the end. Returns false for any other namespace.
bool remove_standard_namespace(std::vector<std::string>& tokens) {
  size_t size = tokens.size();
  while (size >= 2 && tokens[size - 1] == "::" &&
         is_word_in(tokens[size - 2], {"std", "cuda", "hip"})) {
    size -= 2;
  }
  if (size >= 1 && tokens[size - 1] == "::") {
    const bool is_global = size == 1 || is_word_in(tokens[size - 2], {"<", ",", "(", "const"});
    if (!is_global) return false;
    --size;
  }
  tokens.resize(size);
  return true;
}

std::vector<std::string> split_cxx_text(std::string_view text) {
  std::vector<std::string> tokens;
  for (size_t at = 0, end = 0; at < text.size(); at = end) {
    end = at + (text.substr(at, 2) == "::" ? 2 : 1);
    while (is_word_character(text[at]) && end < text.size() && is_word_character(text[end])) ++end;
    const std::string_view token = text.substr(at, end - at);
    if (static_cast<unsigned char>(token[0]) <= ' ') continue;
    const std::string_view meaning = respell(kStandardAliases, token);
    if (meaning != token && !remove_standard_namespace(tokens)) {
      tokens.emplace_back(token);
      continue;
    }
    for (const std::string_view word : split(meaning, " ")) tokens.emplace_back(word);
  }
  return tokens;
}

/// Moves each qualifier to the end of the type that it qualifies: "const T<int>*" to "T<int>
/// const*".
std::vector<std::string> move_qualifiers_right(const std::vector<std::string>& tokens) {
  std::vector<std::string> moved;
  std::vector<unsigned> pending = {0};  // For each open '<': 1 for const, 2 for volatile.
  const auto flush = [&] {
    if ((pending.back() & 1) != 0) moved.emplace_back("const");
    if ((pending.back() & 2) != 0) moved.emplace_back("volatile");
    pending.back() = 0;
  };
  for (const std::string& token : tokens) {
    if (token == "const" || token == "volatile") {
      pending.back() |= token == "const" ? 1 : 2;
    } else if (!is_word_in(token, {"restrict", "__restrict", "__restrict__"})) {
      if (!is_word_character(token[0]) && token != "::" && token != "<") flush();
      if (token == "<") pending.push_back(0);
      if (token == ">" && pending.size() > 1) pending.pop_back();
      moved.push_back(token);
    }
  }
  flush();
  return moved;
}

/// "long unsigned int" gives "unsigned long".
void append_integer_type(std::span<const std::string> words, std::vector<std::string>& tokens) {
  const auto count = [&](std::string_view word) { return std::ranges::count(words, word); };
  if (count("unsigned") != 0) tokens.emplace_back("unsigned");
  if (count("signed") != 0 && count("char") != 0) tokens.emplace_back("signed");
  const size_t size_before = tokens.size();
  for (const std::string& word : words) {
    if (!is_word_in(word, {"signed", "unsigned", "int"})) tokens.push_back(word);
  }
  if (tokens.size() == size_before) tokens.emplace_back("int");
}

/// The index of the '(' or '<' that the last character of `key` closes, or its size if it has none.
size_t start_of_last_group(std::string_view key, char open, char close) {
  int depth = 0;
  for (size_t at = key.size(); key.ends_with(close) && at-- > 0;) {
    depth += key[at] == close ? 1 : key[at] == open ? -1 : 0;
    if (depth == 0) return at;
  }
  return key.size();
}

std::string_view without_template_arguments(std::string_view key) {
  return key.substr(0, start_of_last_group(key, '<', '>'));
}

/// Whether `typed` is `key` without some of its namespaces, such as an inline one.
bool is_shortened_name(std::string_view key, std::string_view typed) {
  const std::string_view path = without_template_arguments(key);
  const std::string_view typed_path = without_template_arguments(typed);
  if (key.substr(path.size()) != typed.substr(typed_path.size())) return false;
  const std::vector<std::string_view> parts = split(path, ":");
  std::vector<std::string_view> wanted = split(typed_path, ":");
  if (parts.empty() || wanted.empty() || parts.back() != wanted.back()) return false;
  for (auto part = parts.rbegin(); part != parts.rend() && !wanted.empty(); ++part) {
    if (*part == wanted.back()) wanted.pop_back();
  }
  return wanted.empty();
}

std::string parameter_list(const std::vector<Param>& params) {
  std::vector<std::string> types;
  types.reserve(params.size());
  for (const Param& param : params) {
    types.push_back(param.type.empty() ? concat(param.size, " bytes") : param.type);
  }
  return concat('(', join(types, ", "), ')');
}

}  // namespace

std::vector<std::string> cxx_tokens(std::string_view text) {
  const std::vector<std::string> words = move_qualifiers_right(split_cxx_text(text));
  std::vector<std::string> tokens;
  for (auto first = words.begin(); first != words.end();) {
    const auto last = std::find_if_not(first, words.end(), [](const std::string& word) {
      return is_word_in(word, {"signed", "unsigned", "char", "short", "int", "long", "__int128"});
    });
    if (last == first) {
      tokens.push_back(*first++);
    } else {
      append_integer_type({std::exchange(first, last), last}, tokens);
    }
  }
  return tokens;
}

std::string join_cxx_tokens(std::span<const std::string> tokens) {
  std::string text;
  for (const std::string& token : tokens) {
    const char last = text.empty() ? '(' : text.back();
    const bool follows_type = is_word_character(last) || last == '>' || last == '*';
    if (last == ',' || (follows_type && is_word_character(token[0]))) text += ' ';
    text += token;
  }
  return text;
}

std::string cxx_key(std::string_view text) {
  std::string key;
  for (const std::string& token : cxx_tokens(text)) {
    if (is_word_in(token, {"struct", "class", "union", "enum", "typename"})) continue;
    if (token == "&" && (key.ends_with('<') || key.ends_with(',')))
      continue;  // A function's address.
    if (is_decimal_digit(token[0]) || token == "-") {
      // A demangler writes an enumerator or a character as a cast of its value.
      key.resize(start_of_last_group(key, '(', ')'));
      key += token == "-" ? token : concat(std::strtoull(token.c_str(), nullptr, 0));
    } else if (token != "::") {
      if (!key.empty() && is_word_character(key.back()) && is_word_character(token[0])) key += ' ';
      key += respell(kSameInKeys, token);
    } else if (constexpr std::string_view kAnonymous = "(anonymous namespace)";
               key.ends_with(kAnonymous)) {
      key.resize(key.size() - kAnonymous.size());
    } else if (!key.empty() && (is_word_character(key.back()) || key.back() == '>')) {
      key += token;
    }
  }
  return key;
}

std::string kernel_signature(const KernelInfo& kernel) {
  return kernel.shown_name() + parameter_list(kernel.params);
}

std::string kernel_identity(const KernelInfo& kernel) {
  return kernel.cxx_name.empty() ? kernel.name : cxx_key(kernel_signature(kernel));
}

TypedName::TypedName(std::string_view text)
    : is_complete_(text.starts_with("::")), name_(cxx_key(text)) {
  const size_t params = start_of_last_group(name_, '(', ')');
  params_ = name_.substr(params) == "(void)" ? "()" : name_.substr(params);
  name_.resize(params);
  const std::string_view qualified = without_template_arguments(name_);
  identifier_ = qualified.substr(qualified.rfind(':') + 1);
  // In a key, these stand for several spellings.
  if (identifier_.starts_with("__")) identifier_.clear();
}

NameMatch TypedName::match(std::string_view name, const std::vector<Param>* params) const {
  if (!params_.empty() && (params == nullptr || cxx_key(parameter_list(*params)) != params_)) {
    return NameMatch::kNone;
  }
  const std::string key = cxx_key(name);
  if (key == name_) return NameMatch::kExact;
  if (is_complete_) return NameMatch::kNone;
  if (is_shortened_name(key, name_)) return NameMatch::kWithoutNamespace;
  if (is_shortened_name(without_template_arguments(key), name_)) {
    return NameMatch::kWithoutTemplateArguments;
  }
  return NameMatch::kNone;
}

}  // namespace devbin
