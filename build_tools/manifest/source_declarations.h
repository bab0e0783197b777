// The macros, type aliases and function declarations of C and C++ sources, read as text. Conditions
// are not evaluated, so a name has every meaning that any branch gives it.
#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace devbin {

using Words = std::vector<std::string>;
using Meanings = std::map<std::string, std::set<Words>, std::less<>>;

/// Stands for text that is not understood, and for a meaning from outside the sources.
inline constexpr const char* kUnreadable = "?";

struct Declarations {
  Meanings macros;
  Meanings aliases;    ///< From `typedef` and `using`, and "struct S" for a C++ struct S.
  Meanings functions;  ///< Parameter lists. A directive within one leaves a "#".
};

/// Reads only the global scope, so that no name is relative to a namespace or a template, and only
/// the functions in `function_names`.
Declarations read_declarations(std::span<const std::string> texts,
                               std::span<const std::string> function_names);

bool is_name_word(std::string_view word);
bool has_word(std::span<const std::string> words, std::initializer_list<std::string_view> any);
/// The index after the word at `at`, or after the whole group that it opens.
size_t after_word_group(std::span<const std::string> words, size_t at);

}  // namespace devbin
