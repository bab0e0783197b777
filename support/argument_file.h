// @FILE arguments, in the syntax that gcc and clang read.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace devbin {

/// Splits at white space outside single or double quotes. A backslash escapes the next character,
/// which may be a line end only inside quotes. Variables and patterns are not expanded.
std::vector<std::string> split_words(std::string_view text);

/// Replaces each "@FILE" before a "--" with the arguments in that file. Files do not nest.
std::vector<std::string> expand_argument_files(const std::vector<std::string>& arguments);

}  // namespace devbin
