// devbin coverage: which modules run on which GPUs, as a table or a release check.
#include "build_tools/cli/reports/coverage.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "build_tools/cli/reports/json_output.h"
#include "build_tools/cli/scanned_file.h"
#include "build_tools/formats/names.h"
#include "support/report.h"
#include "targets/selectors.h"

namespace devbin {
namespace {

void note_unloadable_images(std::span<const ModuleImages> modules) {
  std::map<std::string, std::vector<std::string>> images_by_reason;
  for (const ModuleImages& module : modules) {
    for (size_t i = 0; i < module.rejections.size(); ++i) {
      if (module.rejections[i].empty()) continue;
      images_by_reason[module.rejections[i]].push_back(
          concat(module.candidates[i].target, " of '", module.name, "'"));
    }
  }
  std::vector<std::string> notes;
  for (const auto& [reason, images] : images_by_reason) {
    const std::string more = images.size() > 1 ? concat(" and ", images.size() - 1, " more") : "";
    notes.push_back(concat("not counting ", images[0], more, ": ", reason));
  }
  report_first_notes(notes, "reasons keep images from counting; 'devbin inspect' lists them");
}

void note_optional_modules(std::span<const ModuleImages> modules) {
  std::vector<std::string> names;
  for (const ModuleImages& module : modules) {
    if (module.is_optional) names.push_back(module.name);
  }
  if (names.empty()) return;
  report_note(printable(concat("not requiring ", count_of(names.size(), "module"),
                               " with no kernels or variables: ", summarize_names(names))));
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
    files_.declare(flags);
    flags.option("--require", required_,
                 "Fail unless every module runs on these GPUs or families; may be repeated",
                 {.value_name = "LIST"});
    flags.flag("--partial", partial_,
               "With --require, pass if each GPU runs some kernel, and list those that it lacks");
    flags.option("--driver", driver_, "Count only what this driver loads: cuda-12.4, rocm-6.3",
                 {.value_name = "VERSION"});
    flags.flag("--markdown", markdown_, "Print a Markdown table");
    flags.flag("--json", json_, "Print JSON");
  }

  void run(const TargetMap& map) override {
    if (markdown_ && json_) fail(Fault::kUsage, "pass --markdown or --json, not both");
    const std::vector<DeviceModel> required = expand_devices(map, join(required_, " "));
    if (required.empty() && !required_.empty()) {
      fail(Fault::kUsage, "--require names no GPU; list some, like 'sm_86 gfx110X-all'");
    }
    if (partial_ && required.empty()) fail(Fault::kUsage, "--partial needs --require");
    const Driver driver = parse_driver(driver_);
    std::vector<ModuleImages> modules;
    files_.scan_some(map, [&](DeviceImage image) {
      add_to_modules(modules, examine_if_present(std::move(image)), partial_);
    });
    mark_optional_modules(modules);
    note_unloadable_images(modules);
    if (!required.empty() && !partial_) note_optional_modules(modules);

    std::vector<CoverageRow> rows = compute_coverage(map, modules, required, driver);
    for (CoverageRow& row : rows) {
      if (partial_ && row.required) row.kernels = find_kernel_coverage(modules, row);
    }
    if (json_) {
      fmt::print("{}\n", coverage_json(modules, rows));
    } else {
      const TextTable table = coverage_table(modules, rows);
      fmt::print("{}", markdown_ ? markdown_table(table) : terminal_table(table));
      for (const CoverageRow& row : rows) {
        if (!row.kernels) continue;
        fmt::print("\n{}", describe_kernel_coverage(name_as_required(map, required_, row.device),
                                                    *row.kernels));
      }
    }
    check_required(map, modules, rows);
  }

 private:
  void check_required(const TargetMap& map, std::span<const ModuleImages> modules,
                      std::span<const CoverageRow> rows) const {
    std::vector<std::string> left_out;
    std::string reasons;
    bool some_code_runs = false;
    for (const CoverageRow& row : rows) {
      if (!row.required) continue;
      const std::vector<size_t> missing = missing_modules(modules, row);
      if (row.kernels ? row.kernels->available > 0 : missing.empty()) continue;
      left_out.push_back(name_as_required(map, required_, row.device));
      if (const std::string why = why_driver_is_too_old(map, row.device); !why.empty()) {
        reasons += '\n' + why;
        continue;
      }
      if (missing.empty()) {
        reasons += concat("\nthe images for ", row.device.text(), " hold no kernel that can run");
        continue;
      }
      some_code_runs |= !partial_ && missing.size() < modules.size();
      reasons += concat('\n', modules[missing.front()].explain_no_match(row.device));
      if (missing.size() > 1) {
        reasons += concat("\n  other modules that lack one: ", missing.size() - 1);
      }
    }
    if (!left_out.empty()) {
      fail(Fault::kNoMatch, files_.name(), " leaves out ", join(left_out, ", "), reasons,
           some_code_runs ? "\nif some kernels are meant for other GPUs only, add --partial" : "");
    }
  }

  ScannedFiles files_;
  std::vector<std::string> required_;
  std::string driver_;
  bool partial_ = false;
  bool markdown_ = false;
  bool json_ = false;
};

}  // namespace

const CommandInfo kCoverageCommand = {
    "coverage",
    make_command<CoverageCommand>,
    "Show which GPUs a file runs on, and their minimum drivers",
    {"devbin coverage libblas.so --markdown",
     "devbin coverage libblas.so --require '8.6 Hopper gfx110X-all' --driver cuda-12.4",
     "devbin coverage dist/*.whl --require 9.0",
     "devbin coverage libcublasLt.so --require 9.0 --partial"}};

}  // namespace devbin
