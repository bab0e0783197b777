// Coverage as text for people. Its size does not grow with the file.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "build_tools/cli/reports/coverage.h"
#include "build_tools/cli/reports/text_table.h"

namespace devbin {

/// A row for each GPU. Many modules share columns, or are only counted.
TextTable coverage_table(std::span<const ModuleImages> modules, std::span<const CoverageRow> rows);

/// How many kernels `device` runs, and a list of those that it lacks. It is also valid Markdown.
std::string describe_kernel_coverage(std::string_view device, const KernelCoverage& coverage);

}  // namespace devbin
