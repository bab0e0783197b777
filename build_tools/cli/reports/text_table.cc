#include "build_tools/cli/reports/text_table.h"

#include <algorithm>

#include "support/report.h"

namespace devbin {

std::string terminal_table(const TextTable& table, size_t first_number) {
  std::vector<size_t> widths(table[0].size());
  for (const auto& row : table) {
    for (size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], printable(row[i]).size());
  }
  std::string text;
  for (const auto& row : table) {
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string cell = printable(row[i]);
      const std::string padding(widths[i] - cell.size(), ' ');
      text += concat(i < first_number ? cell + padding : padding + cell, "  ");
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

std::string markdown_table(const TextTable& table) {
  constexpr std::string_view kMarkup = "\\`*[]<>|&";
  std::string text;
  for (const auto& row : table) {
    for (const std::string& cell : row) {
      text += "| ";
      for (const char c : printable(cell)) {
        if (kMarkup.find(c) != std::string_view::npos) text += '\\';
        text += c;
      }
      text += ' ';
    }
    text += "|\n";
    if (&row != table.data()) continue;
    for (size_t i = 0; i < row.size(); ++i) text += "|---";
    text += "|\n";
  }
  return text;
}

}  // namespace devbin
