// The PATH and --module arguments that inspect, extract, select and coverage share.
#pragma once

#include <string>
#include <vector>

#include "build_tools/cli/command.h"
#include "build_tools/formats/scan.h"
#include "build_tools/manifest/input_paths.h"

namespace devbin {

class ScannedFiles {
 public:
  void declare(Flags& flags);
  /// Visits the images of modules(), or all. A module that the files lack is an error.
  void scan(const TargetMap& map, const VisitImage& visit);
  /// The same, but it is an error too if there are no images.
  void scan_some(const TargetMap& map, const VisitImage& visit);

  /// The subject of a message: the path, or "the input" for several.
  std::string name() const;
  const std::vector<std::string>& modules() const { return modules_; }
  /// What the paths led to. Known before the first image is visited.
  const std::vector<InputPath>& inputs() const { return inputs_; }

 private:
  void scan_all(const TargetMap& map, const VisitImage& visit);

  std::vector<std::string> paths_;
  std::vector<std::string> modules_;
  std::vector<InputPath> inputs_;
};

}  // namespace devbin
