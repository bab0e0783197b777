// Each stream is in one of a few tiers, and takes its cheapest base from a lower tier, which bounds
// the length of chains. All start in the last tier. The search moves streams between tiers for as
// long as the total cost falls. For three similar streams A, B and C, it first moves A to tier 0,
// so that B and C take A; then B to tier 1, if C is closer to B than to A.
#include "build_tools/pack/base_search.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

namespace devbin {
namespace {

/// A stored byte counts as much as this many that one load decompresses on the way to its image. So
/// a base that saves little is not taken.
constexpr uint64_t kStoredByteWeight = 64;

int64_t weighted_cost(const BaseChoice& choice) {
  return static_cast<int64_t>(kStoredByteWeight * choice.stored_size + choice.load_cost);
}

class TierSearch {
 public:
  TierSearch(std::span<const BaseOptions> streams, uint32_t tier_count)
      : streams_(streams),
        tiers_(streams.size(), tier_count - 1),
        users_(streams.size()),
        pending_(tier_count) {
    for (uint32_t i = 0; i < streams.size(); ++i) {
      choices_.push_back(cheapest_choice(i));
      for (const BaseOption& option : streams[i].options) users_[option.base].push_back(i);
    }
  }

  std::vector<BaseChoice> run() && {
    constexpr int kMaxSweeps = 4;
    const std::vector<uint32_t> order = most_useful_first();
    bool improved = true;
    for (int sweep = 0; sweep < kMaxSweeps && improved; ++sweep) {
      improved = false;
      for (const uint32_t stream : order) improved = improve(stream) || improved;
    }
    return std::move(choices_);
  }

 private:
  struct Move {
    uint32_t stream;
    uint32_t tier;
  };

  std::vector<uint32_t> most_useful_first() const {
    std::vector<uint64_t> savings(streams_.size());
    for (const BaseOptions& stream : streams_) {
      for (const BaseOption& option : stream.options)
        savings[option.base] += stream.alone_size - option.stored_size;
    }
    std::vector<uint32_t> order(streams_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](uint32_t i) { return savings[i]; });
    return order;
  }

  bool improve(uint32_t stream) {
    bool improved = false;
    for (uint32_t tier = 0; tier < pending_.size(); ++tier) {
      if (tier != tiers_[stream]) improved = try_moves(std::array{Move{stream, tier}}) || improved;
    }
    // Moving a popular base visits all its users, so doing that for each would be quadratic.
    constexpr size_t kMaxUsersForExchange = 32;
    const uint32_t base = choices_[stream].base;
    if (base != kNoBase && users_[base].size() <= kMaxUsersForExchange) {
      const std::array exchange = {Move{stream, tiers_[base]}, Move{base, tiers_[stream]}};
      improved = try_moves(exchange) || improved;
    }
    return improved;
  }

  BaseChoice cheapest_choice(uint32_t index) const {
    const BaseOptions& stream = streams_[index];
    BaseChoice best{kNoBase, stream.alone_size,
                    frame_load_cost(stream.alone_size, stream.content_size)};
    for (const auto& [base, size, max_load_cost] : stream.options) {
      if (tiers_[base] >= tiers_[index]) continue;
      const BaseChoice choice{
          base, size, choices_[base].load_cost + frame_load_cost(size, stream.content_size)};
      if (choice.load_cost <= max_load_cost && weighted_cost(choice) < weighted_cost(best)) {
        best = choice;
      }
    }
    return best;
  }

  /// Keeps the moves only if they lower the total cost.
  template <size_t kCount>
  bool try_moves(std::array<Move, kCount> moves) {
    for (Move& move : moves) std::swap(tiers_[move.stream], move.tier);
    for (const Move& move : moves) {
      pending_[tiers_[move.stream]].push_back(move.stream);
      for (const uint32_t user : users_[move.stream]) {
        if (tiers_[user] > tiers_[move.stream] || choices_[user].base == move.stream) {
          pending_[tiers_[user]].push_back(user);
        }
      }
    }
    if (choose_pending() < 0) return true;
    for (const Move& move : moves) tiers_[move.stream] = move.tier;
    for (; !undo_.empty(); undo_.pop_back()) choices_[undo_.back().first] = undo_.back().second;
    return false;
  }

  /// Chooses again for the pending streams and all that they affect. Returns the change in cost.
  int64_t choose_pending() {
    int64_t change = 0;
    undo_.clear();
    for (uint32_t tier = 0; tier < pending_.size(); ++tier) {
      for (const uint32_t stream : pending_[tier]) {
        const BaseChoice before = std::exchange(choices_[stream], cheapest_choice(stream));
        undo_.emplace_back(stream, before);
        change += weighted_cost(choices_[stream]) - weighted_cost(before);
        if (choices_[stream].load_cost == before.load_cost) continue;
        for (const uint32_t user : users_[stream]) {
          if (tiers_[user] > tier) pending_[tiers_[user]].push_back(user);
        }
      }
      pending_[tier].clear();
    }
    return change;
  }

  std::span<const BaseOptions> streams_;
  std::vector<uint32_t> tiers_;
  std::vector<std::vector<uint32_t>> users_;  ///< The streams that have each one as an option.
  std::vector<BaseChoice> choices_;
  std::vector<std::vector<uint32_t>> pending_;  ///< For each tier.
  std::vector<std::pair<uint32_t, BaseChoice>> undo_;
};

}  // namespace

std::vector<BaseChoice> search_bases(std::span<const BaseOptions> streams,
                                     uint32_t max_chain_length) {
  return TierSearch(streams, max_chain_length).run();
}

}  // namespace devbin
