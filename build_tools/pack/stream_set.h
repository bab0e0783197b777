// The distinct streams of a pack. Their bytes and sketches wait in a temporary file, so that memory
// depends on the number of threads and not on the size of the images.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "build_tools/pack/frames.h"
#include "build_tools/pack/sketch.h"
#include "support/files.h"

namespace devbin {

struct PayloadParts {
  SharedBytes image;
  std::string kernel_table;
  PayloadRecord record;  ///< With the sizes and the checksum.
};

/// Throws kBadInput for an image past the limits.
PayloadParts read_payload_parts(const DeviceImage& image, uint32_t format_version);

inline constexpr uint32_t kNoStream = UINT32_MAX;

struct SplitPayload {
  PayloadRecord record;  ///< Without its offsets and stored size.
  uint32_t data = kNoStream;
  uint32_t code = kNoStream;
};

struct StreamInfo {
  StreamKind kind = StreamKind::kData;
  uint32_t first_entry = 0;  ///< The stream is stored in that entry's file.
  PayloadChecksum checksum;
  uint64_t size = 0;
  bool can_be_base = true;
  std::vector<uint32_t> indexed_hashes;
  uint32_t sketch_limit = 0;
  ScratchFile::Range sketch_hashes;
  std::vector<size_t> breaks;
  ScratchFile::Range quick_frame;  ///< Its size estimates the stored size with no base.
};

class StreamSet {
 public:
  /// `side_files` names each image's file. Equal streams of one file count once.
  StreamSet(std::span<const DeviceImage> images, std::span<const std::string> side_files,
            const PackOptions& options, ScratchFile& scratch);

  /// One for each image.
  std::span<const SplitPayload> payloads() const { return payloads_; }
  /// In the order of their first use.
  std::span<const StreamInfo> streams() const { return streams_; }

  /// These are safe from any thread.
  Stream read(uint32_t stream) const;
  Sketch read_sketch(uint32_t stream) const;

 private:
  ScratchFile& scratch_;
  std::vector<SplitPayload> payloads_;
  std::vector<StreamInfo> streams_;
};

PayloadChecksum content_checksum(std::string_view stream, StreamKind kind);

}  // namespace devbin
