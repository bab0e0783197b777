// Keeps messages short when a library has thousands of modules and kernels.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace devbin {

/// "1 kernel", "3 kernels"
std::string count_of(size_t count, std::string_view noun);

/// Cuts a long name, and marks the cut with "...".
std::string shorten_name(std::string_view name);

/// "'a', 'b', 'c' and 41 more". Each name is shortened.
std::string summarize_names(std::span<const std::string> names);

/// Reports the first few notes, and then "N more `rest`".
void report_first_notes(std::span<const std::string> notes, std::string_view rest);

}  // namespace devbin
