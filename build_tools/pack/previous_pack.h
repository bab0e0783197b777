// The pack that a new one replaces: what has not changed is copied from it, not compressed again.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "build_tools/pack/compression.h"
#include "build_tools/pack/payload_groups.h"
#include "runtime/pack/toc.h"
#include "support/files.h"
#include "support/mapped_file.h"

namespace devbin {

/// A pack that is missing or damaged is no error: it has nothing to offer.
class PreviousPack {
 public:
  explicit PreviousPack(const fs::path& path);

  /// What compress_groups() would give under `recipe` for the group with these payloads.
  std::optional<std::vector<CompressedPayload>> find(const std::vector<PayloadChecksum>& checksums,
                                                     uint32_t recipe) const;

  /// Without their directory.
  const std::set<std::string>& side_files() const { return side_files_; }

 private:
  std::string directory_;
  std::optional<MappedFile> file_;
  std::optional<Toc> toc_;
  std::map<std::vector<PayloadChecksum>, PayloadGroup> groups_;
  std::set<std::string> side_files_;
};

}  // namespace devbin
