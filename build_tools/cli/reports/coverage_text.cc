#include "build_tools/cli/reports/coverage_text.h"

#include <algorithm>
#include <map>

#include "build_tools/formats/summary.h"
#include "support/report.h"

namespace devbin {
namespace {

constexpr size_t kMostModuleColumns = 6;

// The modules of each column. A library has hundreds, so past a few, those alike share one.
std::vector<std::vector<size_t>> coverage_columns(size_t modules,
                                                  std::span<const CoverageRow> rows) {
  std::vector<std::vector<size_t>> columns;
  std::map<std::string, size_t> column_by_support;
  for (size_t module = 0; module < modules; ++module) {
    std::string support = modules <= kMostModuleColumns ? concat(module) : "";
    for (const CoverageRow& row : rows) support += row.cells[module].support;
    const auto [column, is_new] = column_by_support.try_emplace(support, columns.size());
    if (is_new) columns.emplace_back();
    columns[column->second].push_back(module);
  }
  return columns;
}

TextTable module_count_table(std::span<const CoverageRow> rows) {
  TextTable table{{"GPU", "native modules", "JIT", "none"}};
  for (const CoverageRow& row : rows) {
    std::vector<std::string>& line = table.emplace_back(1, row.device.text());
    for (const char* support : {"native", "JIT", "none"}) {
      line.push_back(concat(std::ranges::count(row.cells, support, &CoverageCell::support)));
    }
  }
  return table;
}

TextTable module_column_table(std::span<const ModuleImages> modules,
                              std::span<const CoverageRow> rows,
                              std::span<const std::vector<size_t>> columns) {
  TextTable table{{"GPU"}};
  for (const std::vector<size_t>& column : columns) {
    table[0].push_back(
        concat(modules[column[0]].name,
               column.size() > 1 ? concat(" and ", column.size() - 1, " more") : ""));
  }
  for (const CoverageRow& row : rows) {
    std::vector<std::string>& line = table.emplace_back(1, row.device.text());
    for (const std::vector<size_t>& column : columns) line.push_back(row.cells[column[0]].support);
  }
  return table;
}

}  // namespace

TextTable coverage_table(std::span<const ModuleImages> modules, std::span<const CoverageRow> rows) {
  constexpr size_t kMostSharedColumns = 3;  // Their headings are long.
  const std::vector<std::vector<size_t>> columns = coverage_columns(modules.size(), rows);
  TextTable table = modules.size() > kMostModuleColumns && columns.size() > kMostSharedColumns
                        ? module_count_table(rows)
                        : module_column_table(modules, rows, columns);
  table[0].insert(table[0].end(), {"minimum driver", "products"});
  for (size_t i = 0; i < rows.size(); ++i) {
    table[i + 1].insert(table[i + 1].end(),
                        {rows[i].minimum_driver().text(), join(rows[i].products, ", ")});
  }
  return table;
}

std::string describe_kernel_coverage(std::string_view device, const KernelCoverage& coverage) {
  constexpr size_t kMostGroups = 8;
  constexpr size_t kMostNames = 16;
  size_t missing = 0;
  for (const MissingKernels& group : coverage.missing) missing += group.names.size();
  std::string text =
      concat(device, coverage.available > 0 ? ": yes" : ": no", ", it runs ", coverage.available,
             " of ", count_of(coverage.available + missing, "kernel"));
  if (missing == 0) return text + ".\n";

  text += concat(". It lacks ", missing, ":\n");
  const auto groups =
      std::span(coverage.missing).first(std::min(coverage.missing.size(), kMostGroups));
  const bool names_all = missing <= kMostNames && groups.size() == coverage.missing.size();
  for (const auto& [targets, names] : groups) {
    text += concat("- ", names.size(), " built for ", printable(join(targets, ", ")),
                   names_all || names.size() == 1 ? ":\n" : ", such as:\n");
    for (const std::string& name : std::span(names).first(names_all ? names.size() : 1)) {
      text += concat("  - `", printable(shorten_name(name)), "`\n");
    }
    missing -= names.size();
  }
  if (missing > 0) text += concat("- ", missing, " built for other targets\n");
  return names_all ? text : text + "\nUse --json for every name.\n";
}

}  // namespace devbin
