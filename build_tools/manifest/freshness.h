// Whether a recorded image still matches what it is built from. No compiler is involved.
// `verify`, `pack` and the CMake functions all use this one check.
#pragma once

#include <string>
#include <vector>

#include "build_tools/manifest/manifest.h"

namespace devbin {

/// How much the caller knows about the build that it wants.
struct FreshnessQuery {
  /// Where the sources and headers are now. Without it, they are where the manifest says.
  const Recipe* recipe = nullptr;
  bool compare_settings = false;  ///< The recipe is complete, so flags and source lists must match.
  bool generated_files_exist = false;  ///< Files that are recorded by name can be found.
};

struct Freshness {
  std::vector<std::string> changes;  ///< One phrase for each reason why it is stale: "k.c changed".
  std::vector<RecordedFile> checked_files;   ///< Where they are now, with their recorded hashes.
  std::vector<std::string> unchecked_names;  ///< Files that only a build can find.
  bool has_inputs = false;                   ///< If not, nothing is known about its freshness.
  /// None of its sources exists, as when a directory of images is shipped alone.
  bool sources_are_absent = false;
};

Freshness check_freshness(const ImageRecord& record, const FreshnessQuery& query = {});

/// A warning for an image that an earlier devbin may have miscompiled. Empty for any other image.
std::string miscompilation_warning(const ImageRecord& record);

}  // namespace devbin
