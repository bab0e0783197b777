#include "build_tools/pack/previous_pack.h"

#include <algorithm>

#include "runtime/pack/payload.h"
#include "support/error.h"

namespace devbin {

PreviousPack::PreviousPack(const fs::path& path) : directory_(fs::absolute(path).parent_path()) {
  std::vector<PayloadKey> keys;
  try {
    const Toc& toc = toc_.emplace(file_.emplace(path).bytes());
    for (uint64_t index = 0; index < toc.entry_count(); ++index) {
      const TocEntry entry = toc.entry(index);
      keys.push_back({entry.module, entry.format, entry.side_file, entry.payload.checksum});
      if (!entry.side_file.empty()) side_files_.insert(fs::path(entry.side_file).filename());
    }
  } catch (const Failure&) {
    return;
  }
  for (PayloadGroup& group : group_payloads(keys).groups) {
    std::vector<PayloadChecksum> checksums;
    for (const uint32_t index : group) checksums.push_back(keys[index].checksum);
    groups_.emplace(std::move(checksums), std::move(group));
  }
}

std::optional<std::vector<CompressedPayload>> PreviousPack::find(
    const std::vector<PayloadChecksum>& checksums, uint32_t recipe) const {
  const auto found = groups_.find(checksums);
  if (found == groups_.end() || toc_->recipe() != recipe) return std::nullopt;
  const PayloadGroup& group = found->second;

  std::vector<CompressedPayload> payloads;
  try {
    for (const uint32_t index : group) {
      read_payload(*toc_, index, directory_);  // Damage must not be handed on.
      const TocEntry entry = toc_->entry(index);
      CompressedPayload& payload = payloads.emplace_back();
      payload.frame = read_stored_payload(*toc_, entry, directory_).bytes;
      if (entry.payload.base == kNoBase) continue;
      payload.base = std::ranges::find(group, entry.payload.base) - group.begin();
      if (payload.base == group.size()) return std::nullopt;
    }
  } catch (const Failure&) {
    return std::nullopt;
  }
  return payloads;
}

}  // namespace devbin
