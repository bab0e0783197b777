// Which GPUs each module of a file serves, how, and from which driver on.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "build_tools/formats/module_images.h"

namespace devbin {

struct CoverageCell {
  std::string support = "none";  ///< "native", "JIT" or "none".
  std::string target;            ///< The image that would load.
  Driver minimum_driver;         ///< The oldest that gives this support.

  bool operator==(const CoverageCell&) const = default;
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

  /// The oldest that gives the support of every cell.
  Driver minimum_driver() const;
};

/// Has a row for each `required` device, for the map's GPUs of each vendor that has an image here,
/// and for any other GPU or mode that an image is built for. `driver` holds for its own vendor.
std::vector<CoverageRow> work_out_coverage(const TargetMap& map,
                                           std::span<const ModuleImages> modules,
                                           std::span<const DeviceModel> required,
                                           const Driver& driver);

/// The indices of the modules that the row's device needs and has no image of.
std::vector<size_t> missing_modules(std::span<const ModuleImages> modules, const CoverageRow& row);

/// Compares the images that the row's device would load with all kernels in `modules`, which must
/// hold their kernels' names.
KernelCoverage find_kernel_coverage(std::span<const ModuleImages> modules, const CoverageRow& row);

}  // namespace devbin
