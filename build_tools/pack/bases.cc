#include "build_tools/pack/bases.h"

#include <algorithm>
#include <map>

#include "build_tools/pack/base_search.h"
#include "support/process.h"

namespace devbin {
namespace {

constexpr uint64_t kNoBudget = UINT64_MAX / 2;

/// An image may take a fifth longer to load than the slowest of its module would with no bases, or
/// about 0.3 ms if that is more.
uint64_t load_budget(uint64_t slowest_alone) {
  return std::max<uint64_t>(64 << 10, slowest_alone + slowest_alone / 5);
}

/// What no choice of bases changes: rebuilding the payload in fresh pages, and its checksum.
uint64_t fixed_load_cost(const SplitPayload& payload) { return payload.record.size() / 8; }

/// A base that saves three quarters of a stream may double its time. Otherwise a large stream that
/// compresses well could not even take a copy of itself, which costs as many pages as it does.
uint64_t max_cost_with_base(const StreamInfo& stream, uint64_t stored_size, uint64_t budget) {
  const uint64_t alone = stream.quick_frame.size;
  if (stored_size <= alone / 4) budget = std::max(budget, 2 * frame_load_cost(alone, stream.size));
  return std::min(budget, max_chain_size(stream.size) / kContentBytesPerCost);
}

class BaseChooser {
 public:
  BaseChooser(const StreamSet& set, std::span<const DeviceImage> images,
              std::span<const std::string> side_files, const PackOptions& options)
      : set_(set),
        side_files_(side_files),
        jobs_(options.jobs),
        max_chain_length_(max_chain_length(options.format_version)) {
    for (const StreamInfo& stream : set.streams()) {
      const uint64_t size = stream.quick_frame.size;
      choices_.push_back({kNoBase, size, frame_load_cost(size, stream.size)});
    }
    std::map<std::string_view, uint64_t> slowest;
    for (size_t entry = 0; entry < images.size(); ++entry) {
      const SplitPayload& payload = set.payloads()[entry];
      uint64_t& cost = slowest[images[entry].module];
      cost = std::max(cost,
                      fixed_load_cost(payload) + load_cost(payload.data) + load_cost(payload.code));
    }
    for (size_t entry = 0; entry < images.size(); ++entry) {
      // Format 1 has only its limit of three frames, as it always had.
      budgets_.push_back(options.format_version == 1 ? kNoBudget
                                                     : load_budget(slowest[images[entry].module]) -
                                                           fixed_load_cost(set.payloads()[entry]));
    }
  }

  /// An image's two streams share its budget. Data comes first, as bases save more of it.
  std::vector<uint32_t> choose() && {
    choose_for_kind(&SplitPayload::data, &SplitPayload::code);
    choose_for_kind(&SplitPayload::code, &SplitPayload::data);
    std::vector<uint32_t> bases(choices_.size());
    std::ranges::transform(choices_, bases.begin(), &BaseChoice::base);
    return bases;
  }

 private:
  using StreamMember = uint32_t SplitPayload::*;

  uint64_t load_cost(uint32_t stream) const {
    return stream == kNoStream ? 0 : choices_[stream].load_cost;
  }

  void choose_for_kind(StreamMember ours, StreamMember other) {
    std::vector<uint64_t> max_costs(choices_.size(), UINT64_MAX);
    std::map<std::string_view, std::vector<uint32_t>> by_file;
    for (size_t entry = 0; entry < budgets_.size(); ++entry) {
      const SplitPayload& payload = set_.payloads()[entry];
      const uint32_t stream = payload.*ours;
      if (stream == kNoStream) continue;
      if (max_costs[stream] == UINT64_MAX) by_file[side_files_[entry]].push_back(stream);
      max_costs[stream] =
          std::min(max_costs[stream],
                   budgets_[entry] - std::min(budgets_[entry], load_cost(payload.*other)));
    }
    for (const auto& [file, members] : by_file) {
      const std::vector<BaseChoice> chosen =
          search_bases(estimate_options(members, max_costs), max_chain_length_);
      for (size_t i = 0; i < members.size(); ++i) {
        BaseChoice& choice = choices_[members[i]] = chosen[i];
        if (choice.base != kNoBase) choice.base = members[choice.base];
      }
    }
  }

  /// The bases in the result are indices into `members`.
  std::vector<BaseOptions> estimate_options(std::span<const uint32_t> members,
                                            std::span<const uint64_t> max_costs) const {
    std::vector<std::span<const uint32_t>> hashes;
    hashes.reserve(members.size());
    for (const uint32_t member : members)
      hashes.emplace_back(set_.streams()[member].indexed_hashes);
    const std::vector<std::vector<uint32_t>> similar = find_similar(hashes, jobs_);

    std::vector<BaseOptions> estimates(members.size());
    run_in_parallel(members.size(), jobs_, [&](size_t i) {
      const StreamInfo& stream = set_.streams()[members[i]];
      const uint64_t alone = stream.quick_frame.size;
      const Sketch sketch = set_.read_sketch(members[i]);
      estimates[i] = {alone, stream.size};
      for (const uint32_t other : similar[i]) {
        if (!set_.streams()[members[other]].can_be_base) continue;
        const uint64_t size = sketch.share_missing_from(set_.read_sketch(members[other]), alone);
        if (size >= alone) continue;
        estimates[i].options.push_back(
            {other, size, max_cost_with_base(stream, size, max_costs[members[i]])});
      }
    });
    return estimates;
  }

  const StreamSet& set_;
  std::span<const std::string> side_files_;
  uint32_t jobs_;
  uint32_t max_chain_length_;
  std::vector<uint64_t> budgets_;    ///< For the two chains of each entry.
  std::vector<BaseChoice> choices_;  ///< For each stream.
};

}  // namespace

std::vector<uint32_t> choose_bases(const StreamSet& set, std::span<const DeviceImage> images,
                                   std::span<const std::string> side_files,
                                   const PackOptions& options) {
  return BaseChooser(set, images, side_files, options).choose();
}

}  // namespace devbin
