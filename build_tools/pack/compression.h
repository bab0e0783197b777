// Groups payloads and compresses them, or copies the frames of the pack that is being replaced.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "build_tools/pack/pack_writer.h"
#include "runtime/pack/layout.h"
#include "runtime/pack/toc.h"
#include "support/files.h"
#include "support/mapped_file.h"

namespace devbin {

struct PayloadParts {
  SharedBytes image;
  std::string kernel_table;
};

struct CompressedPayload {
  std::string frame;
  uint32_t base = kNoBase;  ///< An index into its group.
};

/// Equal only if equal payloads would be compressed to equal bytes.
uint32_t compression_recipe(Compression compression);

/// The result has the shape of `groups`. `options.compression` is not kNone.
std::vector<std::vector<CompressedPayload>> compress_groups(
    std::span<const std::vector<PayloadParts>> groups, const PackOptions& options);

/// For each image, the index of its base, or kNoBase. No chain is longer than kMaxChainLength.
std::vector<uint32_t> choose_bases(std::span<const std::string_view> images);

struct PayloadKey {
  std::string_view module;
  std::string_view format;
  std::string_view side_file;
  PayloadChecksum checksum;
};

/// The indices of entries that may be one another's bases, in order. They are of one module, so
/// that a change to another leaves their bytes alone, and of one file, so that each file is
/// self-contained.
using PayloadGroup = std::vector<uint32_t>;

struct PayloadGroups {
  std::vector<PayloadGroup> groups;
  /// For each entry, the first with the same payload in the same file. Only owners are in groups.
  std::vector<uint32_t> owners;
};

/// `keys` has one key for each entry, in the order of the table of contents.
PayloadGroups group_payloads(std::span<const PayloadKey> keys);

/// The pack that a new one replaces. If it is missing or damaged, nothing is reused.
class PreviousPack {
 public:
  explicit PreviousPack(const fs::path& path);

  /// What compress_groups() would return under `recipe` for the group with these payloads.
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
