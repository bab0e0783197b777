// The FILE and --module arguments that inspect, extract, select and coverage share.
#pragma once

#include <string>
#include <vector>

#include "build_tools/cli/command.h"
#include "build_tools/formats/scan.h"

namespace devbin {

struct ScannedFile {
  std::string path;
  std::vector<std::string> modules;

  void declare(Flags& flags);
  /// Visits the images of `modules`, or all. A module that the file lacks is an error.
  void scan(const TargetMap& map, const VisitImage& visit) const;
  /// The same, but a file with no images is an error too.
  void scan_some(const TargetMap& map, const VisitImage& visit) const;
};

}  // namespace devbin
