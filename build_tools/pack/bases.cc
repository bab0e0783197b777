// Compressing every pair to find the best would take longer than packing. So each image is reduced
// to a sample of its substrings, and the part of that sample that a base lacks estimates the cost.
#include "build_tools/pack/compression.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <iterator>

#include "runtime/pack/layout.h"

namespace devbin {
namespace {

using ImageSample = std::vector<uint32_t>;

/// The sorted hashes of about one in 2^`shift` of the 16-byte windows. A window's own bytes decide
/// whether it is sampled, so that two images sample the same windows at any offset.
ImageSample sample_image(std::string_view image, int shift) {
  ImageSample sample;
  const uint64_t highest = UINT64_MAX >> shift;
  std::array<uint64_t, 2> window{};
  for (size_t at = 0; at + sizeof window <= image.size(); ++at) {
    std::memcpy(window.data(), image.data() + at, sizeof window);
    const uint64_t hash = (window[0] * 0x9E3779B97F4A7C15 + ~window[1]) * 0xD6E8FEB86659FD93;
    if (hash > highest) continue;
    const auto kept = static_cast<uint32_t>((hash << shift) >> 32);
    if (sample.empty() || sample.back() != kept) sample.push_back(kept);
  }
  std::ranges::sort(sample);
  sample.erase(std::unique(sample.begin(), sample.end()), sample.end());
  return sample;
}

/// costs[i][j] is that of image i against image j; costs[i][i], of i alone.
using BaseCosts = std::vector<std::vector<uint64_t>>;

BaseCosts estimate_base_costs(std::span<const std::string_view> images) {
  constexpr size_t kSampleSize = 4096;
  const size_t largest = std::ranges::max(images, {}, &std::string_view::size).size();
  const int shift = std::max(4, static_cast<int>(std::bit_width(largest / kSampleSize)) - 1);
  std::vector<ImageSample> samples;
  for (const std::string_view image : images) samples.push_back(sample_image(image, shift));

  BaseCosts costs(images.size(), std::vector<uint64_t>(images.size()));
  ImageSample shared;
  for (size_t i = 0; i < images.size(); ++i) {
    costs[i][i] = samples[i].size();
    for (size_t j = 0; j < i; ++j) {
      shared.clear();
      std::ranges::set_intersection(samples[i], samples[j], std::back_inserter(shared));
      costs[i][j] = samples[i].size() - shared.size();
      costs[j][i] = samples[j].size() - shared.size();
    }
  }
  return costs;
}

struct BaseChoice {
  std::vector<uint32_t> bases;
  uint64_t cost = 0;
};

/// A byte stored counts as much as this many bytes that one load must decompress on the way to its
/// image. So a base that saves little is not taken.
constexpr uint64_t kStoredByteWeight = 16;

/// Each image takes its cheapest base from a lower tier, which bounds the length of the chains.
BaseChoice choose_within_tiers(const BaseCosts& costs, std::span<const uint32_t> tiers) {
  BaseChoice choice{std::vector<uint32_t>(costs.size(), kNoBase)};
  std::vector<uint64_t> chain_costs(costs.size());
  for (uint32_t tier = 0; tier < kMaxChainLength; ++tier) {
    for (uint32_t i = 0; i < costs.size(); ++i) {
      if (tiers[i] != tier) continue;
      uint64_t lowest = kStoredByteWeight * costs[i][i];
      chain_costs[i] = costs[i][i];
      for (uint32_t j = 0; j < costs.size(); ++j) {
        const uint64_t cost = kStoredByteWeight * costs[i][j] + chain_costs[j];
        if (tiers[j] >= tier || cost >= lowest) continue;
        lowest = cost;
        choice.bases[i] = j;
        chain_costs[i] = costs[i][j] + chain_costs[j];
      }
      choice.cost += lowest;
    }
  }
  return choice;
}

/// Starts with every image against `root`, and makes the best move of one image to another tier
/// for as long as that lowers the cost.
BaseChoice search_from_root(const BaseCosts& costs, size_t root) {
  std::vector<uint32_t> tiers(costs.size(), kMaxChainLength - 1);
  tiers[root] = 0;
  BaseChoice best = choose_within_tiers(costs, tiers);
  for (std::vector<uint32_t> start; start != tiers;) {
    start = tiers;
    for (size_t image = 0; image < costs.size(); ++image) {
      std::vector<uint32_t> moved = start;
      for (moved[image] = 0; moved[image] < kMaxChainLength; ++moved[image]) {
        if (moved[image] == start[image]) continue;
        BaseChoice choice = choose_within_tiers(costs, moved);
        if (choice.cost >= best.cost) continue;
        best = std::move(choice);
        tiers = moved;
      }
    }
  }
  return best;
}

}  // namespace

std::vector<uint32_t> choose_bases(std::span<const std::string_view> images) {
  if (images.size() < 2) return std::vector<uint32_t>(images.size(), kNoBase);
  const BaseCosts costs = estimate_base_costs(images);
  BaseChoice best{.cost = UINT64_MAX};
  for (size_t root = 0; root < images.size(); ++root) {
    BaseChoice choice = search_from_root(costs, root);
    if (choice.cost < best.cost) best = std::move(choice);
  }
  return best.bases;
}

}  // namespace devbin
