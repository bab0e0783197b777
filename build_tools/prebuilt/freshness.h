// Whether a recorded image still matches what it is to be built from. No compiler is involved.
// Each difference is one phrase: "saxpy.c changed".
#pragma once

#include <string>
#include <vector>

#include "build_tools/prebuilt/manifest.h"

namespace devbin {

/// Flags and sources that were added, removed or put in another order.
std::vector<std::string> changed_settings(const ImageRecord& record, const Recipe& recipe);

/// The recorded sources and headers, each at the path that a build from `recipe` would read. A file
/// that is recorded by name keeps that name where the recipe leads to none.
std::vector<RecordedFile> locate_inputs(const ImageRecord& record, const Recipe& recipe = {});

/// The located inputs that were edited or removed.
std::vector<std::string> changed_files(const std::vector<RecordedFile>& inputs);

/// The files that have come to lie where they may hide a recorded header.
std::vector<std::string> new_namesakes(const ImageRecord& record);

/// Takes out the files that are recorded by name, which only a build can check. Returns the names.
std::vector<std::string> drop_named_inputs(ImageRecord& record);

}  // namespace devbin
