#include "build_tools/pack/previous_pack.h"

#include <memory>

#include "build_tools/pack/stream_set.h"
#include "runtime/pack/streams.h"
#include "support/process.h"

namespace devbin {
namespace {

/// The key comes from what the frames decompress to, so a damaged frame matches nothing.
FrameKey key_of_last_frame(const FrameChain& chain, StreamKind kind) {
  const auto buffer = std::make_unique_for_overwrite<char[]>(chain_buffer_size(chain));
  ChainDecompressor().decompress(chain, buffer.get());
  FrameKey key;
  const char* start = buffer.get();
  for (const ChainFrame& frame : chain) {
    key = {content_checksum({start, frame.size}, kind), key.first};
    start += pack_aligned(frame.size);
  }
  return key;
}

/// For a pack that cannot be read in part or at all: that part is compressed again.
template <typename Action>
void ignoring_failure(const Action& action) {
  try {
    action();
  } catch (const Failure&) {
    return;
  }
}

}  // namespace

PreviousPack::PreviousPack(const fs::path& path, const PackOptions& options) {
  ignoring_failure([&] {
    const Toc toc(file_.emplace(path).bytes());
    for (uint64_t index = 0; index < toc.entry_count(); ++index) {
      const fs::path side_file = toc.entry(index).side_file;
      if (!side_file.empty()) side_files_.insert(side_file.filename());
    }
    if (options.compression != Compression::kNone && toc.version() == options.format_version &&
        toc.recipe() == compression_recipe(options.compression)) {
      index_frames(toc, fs::absolute(path).parent_path(), options.jobs);
    }
  });
}

void PreviousPack::index_frames(const Toc& toc, const std::string& directory, uint32_t jobs) {
  std::vector<std::pair<FrameChain, StreamKind>> chains;
  std::set<const char*> seen;
  for (uint64_t index = 0; index < toc.entry_count(); ++index) {
    ignoring_failure([&] {
      const TocEntry entry = toc.entry(index);
      require_known_codec(entry);
      StoredBytes& file = open_files_[entry.side_file];
      if (file.bytes.empty()) file = open_payload_file(toc, entry, directory);
      StreamKind kind = StreamKind::kData;
      for (FrameChain& chain : read_chains(toc, entry, file.bytes)) {
        if (seen.insert(chain.back().bytes.data()).second)
          chains.emplace_back(std::move(chain), kind);
        kind = StreamKind::kCode;
      }
    });
  }
  std::vector<FrameKey> keys(chains.size());
  run_in_parallel(chains.size(), jobs, [&](size_t i) {
    ignoring_failure([&] { keys[i] = key_of_last_frame(chains[i].first, chains[i].second); });
  });
  for (size_t i = 0; i < chains.size(); ++i) {
    frames_.emplace(keys[i], chains[i].first.back().bytes);
  }
}

std::optional<std::string_view> PreviousPack::find_frame(const FrameKey& key) const {
  const auto found = frames_.find(key);
  if (found == frames_.end()) return std::nullopt;
  return found->second;
}

}  // namespace devbin
