// Finds the images in the members of a wheel or another zip file.
#pragma once

#include "build_tools/formats/scan.h"

namespace devbin {

/// scan_source() for a zip file. Members that may_hold_images() rejects are skipped.
void scan_zip(const TargetMap& map, const SharedBytes& bytes, const FileSource& source,
              const VisitImage& visit);

}  // namespace devbin
