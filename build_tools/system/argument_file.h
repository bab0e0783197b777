// @FILE arguments, in the syntax that gcc and clang read.
#pragma once

#include <string>
#include <vector>

namespace devbin {

/// Replaces each "@FILE" before a "--" with the words in that file. White space parts them; quotes
/// of either kind keep it, and a backslash takes the next character as it is. Files do not nest.
std::vector<std::string> expand_argument_files(const std::vector<std::string>& arguments);

}  // namespace devbin
