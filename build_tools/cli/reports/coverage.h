// Which GPUs each module of a file runs on, how, and with which minimum driver.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "build_tools/cli/reports/text_table.h"
#include "build_tools/formats/module_images.h"

namespace devbin {

enum class Support { kNative, kJit, kNone };

inline std::string support_name(Support support) {
  return support == Support::kNative ? "native" : support == Support::kJit ? "JIT" : "none";
}

struct CoverageCell {
  Support support = Support::kNone;
  std::string target;     ///< The image that would load.
  Driver minimum_driver;  ///< The oldest that provides this support.
};

/// Kernels that a device lacks, and that are built for the same targets.
struct MissingKernels {
  std::vector<std::string> targets;
  std::vector<std::string> names;  ///< Sorted.
};

struct KernelCoverage {
  size_t available = 0;
  std::vector<MissingKernels> missing;  ///< The largest group first.
};

struct CoverageRow {
  DeviceModel device;
  std::vector<std::string> products;
  bool required = false;
  std::vector<CoverageCell> cells;        ///< One for each module.
  std::optional<KernelCoverage> kernels;  ///< Only for the required devices under --partial.

  /// The oldest driver that provides the support of every cell.
  Driver minimum_driver() const;
};

/// Has a row for each `required` device, for the map's GPUs of each vendor that has an image here,
/// and for any other GPU or feature set that an image is built for. `driver` applies to its vendor.
std::vector<CoverageRow> compute_coverage(const TargetMap& map,
                                          std::span<const ModuleImages> modules,
                                          std::span<const DeviceModel> required,
                                          const Driver& driver);

/// The indices of the modules that the row's device needs and has no image of.
std::vector<size_t> missing_modules(std::span<const ModuleImages> modules, const CoverageRow& row);

/// Compares the images that the row's device would load with all kernels in `modules`, which must
/// hold their kernels' names.
KernelCoverage find_kernel_coverage(std::span<const ModuleImages> modules, const CoverageRow& row);

/// A row for each GPU. Many modules share columns, or are only counted.
TextTable coverage_table(std::span<const ModuleImages> modules, std::span<const CoverageRow> rows);

/// How many kernels `device` runs, and a list of those that it lacks. It is also valid Markdown.
std::string describe_kernel_coverage(std::string_view device, const KernelCoverage& coverage);

}  // namespace devbin
