// Stores the payloads of a pack's images in its files.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "build_tools/pack/pack_files.h"
#include "build_tools/pack/previous_pack.h"

namespace devbin {

struct WrittenPayloads {
  std::vector<PayloadRecord> records;  ///< One for each image.
  PackStatistics statistics;
};

/// `side_files` names each image's file; it is empty for the pack itself.
WrittenPayloads write_payloads(std::span<const DeviceImage> images,
                               std::span<const std::string> side_files, const PackOptions& options,
                               const PreviousPack& previous, PackFiles& files);

}  // namespace devbin
