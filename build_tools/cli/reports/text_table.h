// Rows of text as aligned columns. The first row is the heading.
#pragma once

#include <string>
#include <vector>

namespace devbin {

using TextTable = std::vector<std::vector<std::string>>;

/// Columns from `first_number` on are aligned to the right.
std::string terminal_table(const TextTable& table, size_t first_number = std::string::npos);
std::string markdown_table(const TextTable& table);

}  // namespace devbin
