// The pack that a new one replaces. Its frames are copied where compressing would give the same.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "build_tools/pack/pack_writer.h"
#include "runtime/pack/payload.h"
#include "support/mapped_file.h"

namespace devbin {

/// The content_checksum() of a stream, and that of its base or zeros.
using FrameKey = std::pair<PayloadChecksum, PayloadChecksum>;

class PreviousPack {
 public:
  /// Nothing is reused from a pack that is missing or has other settings, nor from a damaged part.
  PreviousPack(const fs::path& path, const PackOptions& options);

  /// What compress_frame() returns for such a stream and base.
  std::optional<std::string_view> find_frame(const FrameKey& key) const;

  /// Without their directory.
  const std::set<std::string>& side_files() const { return side_files_; }

 private:
  void index_frames(const Toc& toc, const std::string& directory, uint32_t jobs);

  std::optional<MappedFile> file_;
  std::set<std::string> side_files_;
  std::map<std::string_view, StoredBytes> open_files_;
  std::map<FrameKey, std::string_view> frames_;
};

}  // namespace devbin
