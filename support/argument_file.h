// @FILE arguments, in the syntax that gcc and clang read.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace devbin {

/// White space parts words; quotes of either kind keep it, and a backslash takes the next character
/// as it is; only in quotes may that be a line end. Nothing is expanded.
std::vector<std::string> split_words(std::string_view text);

/// Replaces each "@FILE" before a "--" with the words in that file. Files do not nest.
std::vector<std::string> expand_argument_files(const std::vector<std::string>& arguments);

}  // namespace devbin
