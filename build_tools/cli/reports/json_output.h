// The JSON of inspect, select and coverage. docs/inspecting.md lists the fields.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "build_tools/cli/reports/coverage.h"
#include "build_tools/cli/reports/size_report.h"
#include "build_tools/formats/module_images.h"

namespace devbin {

/// The images of one target in a file.
struct TargetTotal {
  std::string target;
  uint64_t images = 0;
  uint64_t size = 0;
  uint64_t stored_size = 0;
};

// Each is one line of ASCII.
std::string image_json(const DeviceImage& image, bool examined);
std::string totals_json(std::span<const TargetTotal> totals);
std::string sizes_json(std::string_view key, std::span<const SizeRow> rows);
std::string choices_json(std::span<const ModuleImages> modules, const DeviceModel& device);
std::string coverage_json(std::span<const ModuleImages> modules, std::span<const CoverageRow> rows);

}  // namespace devbin
