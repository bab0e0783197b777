#include "build_tools/pack/sketch.h"

#include <algorithm>
#include <cstring>

#include "support/process.h"

namespace devbin {
namespace {

/// Enough to estimate a share to within a few percent.
size_t sketch_size(size_t stream_size) { return std::clamp<size_t>(stream_size / 16, 256, 4096); }

/// Only this many of each sketch's hashes are in the index.
constexpr size_t kIndexedHashes = 64;
/// Of the sketches that have one hash, a sketch looks at this many first ones, and at this many on
/// each side of itself. Its neighbors are the other targets of its module, and similar names.
constexpr size_t kIndexReach = 8;
constexpr size_t kEarlyCandidates = 6;
constexpr size_t kNearCandidates = 10;

/// Appends those that occur most often in `votes`, and that are not there yet.
void add_most_voted(std::vector<uint32_t> votes, size_t count, std::vector<uint32_t>& chosen) {
  std::ranges::sort(votes);
  std::vector<std::pair<ptrdiff_t, uint32_t>> ranked;
  for (auto first = votes.begin(); first != votes.end();) {
    const auto last = std::upper_bound(first, votes.end(), *first);
    if (std::ranges::count(chosen, *first) == 0) ranked.emplace_back(first - last, *first);
    first = last;
  }
  count = std::min(count, ranked.size());
  std::ranges::partial_sort(ranked, ranked.begin() + static_cast<ptrdiff_t>(count));
  for (size_t i = 0; i < count; ++i) chosen.push_back(ranked[i].second);
}

}  // namespace

Sketch make_sketch(std::string_view bytes) {
  std::vector<uint32_t> hashes;
  uint32_t limit = UINT32_MAX / 8;
  const size_t wanted = sketch_size(bytes.size());
  const auto keep_lowest = [&] {
    std::ranges::sort(hashes);
    hashes.erase(std::ranges::unique(hashes).begin(), hashes.end());
    if (hashes.size() <= wanted) return;
    hashes.resize(wanted);
    limit = hashes.back();
  };
  uint64_t head = 0;
  uint32_t tail = 0;
  for (size_t at = 0; at + sizeof head + sizeof tail <= bytes.size(); ++at) {
    std::memcpy(&head, bytes.data() + at, sizeof head);
    std::memcpy(&tail, bytes.data() + at + sizeof head, sizeof tail);
    const uint64_t mixed = head * 0x9E3779B97F4A7C15 + ~uint64_t{tail};
    const auto hash = static_cast<uint32_t>((mixed ^ mixed >> 29) * 0xD6E8FEB86659FD93 >> 32);
    if (hash > limit || (!hashes.empty() && hashes.back() == hash)) continue;
    hashes.push_back(hash);
    if (hashes.size() == 2 * wanted) keep_lowest();
  }
  keep_lowest();
  return {std::move(hashes), limit};
}

std::vector<uint32_t> Sketch::indexed_hashes() const {
  const auto lowest = std::span(hashes).first(std::min(hashes.size(), kIndexedHashes));
  return {lowest.begin(), lowest.end()};
}

uint64_t Sketch::share_missing_from(const Sketch& base, uint64_t amount) const {
  const size_t compared = std::ranges::upper_bound(hashes, base.limit) - hashes.begin();
  size_t shared = 0;
  for (size_t ours = 0, theirs = 0; ours < compared && theirs < base.hashes.size();) {
    const uint32_t our_hash = hashes[ours];
    const uint32_t their_hash = base.hashes[theirs];
    shared += our_hash == their_hash ? 1 : 0;
    ours += our_hash <= their_hash ? 1 : 0;
    theirs += their_hash <= our_hash ? 1 : 0;
  }
  // One more miss than was seen, so that a small sample does not promise too much.
  return amount * (compared + 1 - shared) / (compared + 1);
}

std::vector<std::vector<uint32_t>> find_similar(
    std::span<const std::span<const uint32_t>> indexed_hashes, uint32_t jobs) {
  const auto posting = [](uint64_t hash, uint64_t sketch) { return hash << 32 | sketch; };
  std::vector<uint64_t> index;
  for (size_t i = 0; i < indexed_hashes.size(); ++i) {
    for (const uint32_t hash : indexed_hashes[i]) index.push_back(posting(hash, i));
  }
  std::ranges::sort(index);

  std::vector<std::vector<uint32_t>> similar(indexed_hashes.size());
  run_in_parallel(indexed_hashes.size(), jobs, [&](size_t i) {
    std::vector<uint32_t> early_votes;
    std::vector<uint32_t> near_votes;
    for (const uint32_t hash : indexed_hashes[i]) {
      const size_t first = std::ranges::lower_bound(index, posting(hash, 0)) - index.begin();
      const size_t own = std::ranges::lower_bound(index, posting(hash, i)) - index.begin();
      const auto vote = [&](size_t from, size_t to, std::vector<uint32_t>& votes) {
        for (; from < std::min(to, index.size()) && index[from] >> 32 == hash; ++from) {
          if (from != own) votes.push_back(static_cast<uint32_t>(index[from]));
        }
      };
      vote(first, first + kIndexReach, early_votes);
      vote(own - std::min(own - first, kIndexReach), own + 1 + kIndexReach, near_votes);
    }
    add_most_voted(std::move(early_votes), kEarlyCandidates, similar[i]);
    add_most_voted(std::move(near_votes), kNearCandidates, similar[i]);
  });
  return similar;
}

}  // namespace devbin
