// devbin coverage: GPUs against modules, and a gate for releases.
#include "build_tools/reports/coverage.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "build_tools/commands/scanned_file.h"
#include "build_tools/formats/printable.h"
#include "build_tools/reports/json_output.h"
#include "build_tools/reports/text_table.h"
#include "build_tools/system/report.h"
#include "targets/selectors.h"

namespace devbin {
namespace {

// The modules of each column. A library has hundreds, so past a few, those alike share one.
std::vector<std::vector<size_t>> coverage_columns(size_t modules,
                                                  std::span<const CoverageRow> rows) {
  constexpr size_t kMostShownApart = 6;
  std::vector<std::vector<size_t>> columns;
  std::map<std::string, size_t> column_by_support;
  for (size_t module = 0; module < modules; ++module) {
    std::string support = modules <= kMostShownApart ? concat(module) : "";
    for (const CoverageRow& row : rows) support += row.cells[module].support;
    const auto [column, is_new] = column_by_support.try_emplace(support, columns.size());
    if (is_new) columns.emplace_back();
    columns[column->second].push_back(module);
  }
  return columns;
}

TextTable coverage_table(std::span<const ModuleImages> modules, std::span<const CoverageRow> rows) {
  const std::vector<std::vector<size_t>> columns = coverage_columns(modules.size(), rows);
  TextTable table{{"GPU"}};
  for (const std::vector<size_t>& column : columns) {
    table[0].push_back(
        concat(modules[column[0]].name,
               column.size() > 1 ? concat(" and ", column.size() - 1, " more") : ""));
  }
  table[0].insert(table[0].end(), {"least driver", "products"});
  for (const CoverageRow& row : rows) {
    std::vector<std::string>& line = table.emplace_back(1, row.device.text());
    for (const std::vector<size_t>& column : columns) line.push_back(row.cells[column[0]].support);
    line.insert(line.end(), {row.least_driver().text(), join(row.products, ", ")});
  }
  return table;
}

void note_unloadable_images(std::span<const ModuleImages> modules) {
  std::map<std::string, std::vector<std::string>> images_by_reason;
  for (const ModuleImages& module : modules) {
    for (size_t i = 0; i < module.refusals.size(); ++i) {
      if (module.refusals[i].empty()) continue;
      images_by_reason[module.refusals[i]].push_back(
          concat(module.candidates[i].target, " of '", module.name, "'"));
    }
  }
  for (const auto& [reason, images] : images_by_reason) {
    const std::string more = images.size() > 1 ? concat(" and ", images.size() - 1, " more") : "";
    report_note(printable(concat("not counting ", images[0], more, ": ", reason)));
  }
}

// "sm_86 (8.6)": the number is how requirements are often written.
std::string name_as_required(const TargetMap& map, std::span<const std::string> lists,
                             const DeviceModel& device) {
  const std::string all = join(lists, " ");
  for (const std::string_view item : split(all, kSelectorSeparators)) {
    for (const DeviceModel& named : expand_devices(map, item)) {
      if (named.text() != device.text()) continue;
      return item == named.text() ? named.text() : concat(named.text(), " (", item, ")");
    }
  }
  return device.text();
}

class CoverageCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    file_.declare(flags);
    flags.option("--require", required_,
                 "Fail unless every module serves these GPUs or families; may be repeated",
                 {.value_name = "LIST"});
    flags.option("--driver", driver_, "Count only what this driver loads: cuda-12.4, rocm-6.3",
                 {.value_name = "VERSION"});
    flags.flag("--markdown", markdown_, "Print a Markdown table");
    flags.flag("--json", json_, "Print JSON");
  }

  void run(const TargetMap& map) override {
    if (markdown_ && json_) fail(Fault::kUsage, "give --markdown or --json, not both");
    const std::vector<DeviceModel> required = expand_devices(map, join(required_, " "));
    if (required.empty() && !required_.empty()) {
      fail(Fault::kUsage, "--require names no GPU; list some, like 'sm_86 gfx110X-all'");
    }
    const Driver driver = parse_driver(driver_);
    std::vector<ModuleImages> modules;
    file_.scan_some(map, [&](const FoundImage& image) { add_to_modules(modules, image, true); });
    note_unloadable_images(modules);

    const std::vector<CoverageRow> rows = work_out_coverage(map, modules, required, driver);
    if (json_) {
      fmt::print("{}\n", coverage_json(modules, rows));
    } else {
      const TextTable table = coverage_table(modules, rows);
      fmt::print("{}", markdown_ ? markdown_table(table) : terminal_table(table));
    }
    check_required(map, modules, rows);
  }

 private:
  void check_required(const TargetMap& map, std::span<const ModuleImages> modules,
                      std::span<const CoverageRow> rows) const {
    std::vector<std::string> left_out;
    std::string reasons;
    for (const CoverageRow& row : rows) {
      if (!row.required || row.serves_all()) continue;
      left_out.push_back(name_as_required(map, required_, row.device));
      if (const std::string why = why_driver_is_too_old(map, row.device); !why.empty()) {
        reasons += '\n' + why;
        continue;
      }
      const auto first = std::ranges::find(row.cells, CoverageCell{});
      const auto others = std::count(first + 1, row.cells.end(), CoverageCell{});
      reasons += concat('\n', modules[first - row.cells.begin()].explain_no_match(row.device),
                        others > 0 ? concat("\n  other modules that lack one: ", others) : "");
    }
    if (!left_out.empty()) {
      fail(Fault::kNoMatch, file_.path, " leaves out ", join(left_out, ", "), reasons);
    }
  }

  ScannedFile file_;
  std::vector<std::string> required_;
  std::string driver_;
  bool markdown_ = false;
  bool json_ = false;
};

const bool kCoverageRegistered = register_command<CoverageCommand>(
    {"coverage",
     "Show which GPUs a file serves, and from which driver on",
     {"devbin coverage libblas.so --markdown",
      "devbin coverage libblas.so --require '8.6 Hopper gfx110X-all' --driver cuda-12.4"}});

}  // namespace
}  // namespace devbin
