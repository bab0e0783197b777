#include "build_tools/embed/selection_table.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "support/error.h"

namespace devbin {
namespace {

/// For each stem, the numbers at which an answer can change. The last one ends the last range.
using Boundaries = std::map<std::string, std::set<uint32_t>>;

void add_boundaries(Boundaries& boundaries, std::string_view device) {
  const std::string name = lower_case(device);
  const size_t digits = name.find_first_not_of('0', name.find_last_not_of("0123456789") + 1);
  const std::optional<uint32_t> number =
      digits == std::string::npos ? std::nullopt : parse_number(name.substr(digits));
  if (!number || *number > kLargestDeviceNumber) {
    boundaries[name].insert({0, 1});
    return;
  }
  std::set<uint32_t>& numbers = boundaries[name.substr(0, digits)];
  numbers.insert({*number, *number + 1});
  // A vendor may limit the number of digits in a name.
  for (uint64_t power = 1; power <= kLargestDeviceNumber + 1; power *= 10) numbers.insert(power);
}

/// A rule compares a name only with the names in its own lists and with those in the map. So all
/// numbers between two of those get the same answer.
Boundaries find_boundaries(const TargetMap& map, std::span<const Candidate> candidates) {
  Boundaries boundaries;
  for (const KnownDevice& device : map.devices()) add_boundaries(boundaries, device.name);
  for (const Candidate& candidate : candidates) {
    const std::string lists = concat(candidate.rule.serves, ' ', candidate.rule.excludes);
    for (const std::string_view item : split(lists, " ."))
      add_boundaries(boundaries, item.substr(0, item.find(':')));
  }
  return boundaries;
}

/// What follows a device's name in each combination: "", ":sramecc+", ":sramecc-", ":xnack+", ...
std::vector<std::string> feature_suffixes(const TargetMap& map) {
  std::vector<std::string> suffixes = {""};
  for (const std::string& feature : selection_features(map)) {
    const size_t count = suffixes.size();
    for (const char sign : {'+', '-'}) {
      for (size_t i = 0; i < count; ++i)
        suffixes.push_back(concat(suffixes[i], ':', feature, sign));
    }
  }
  if (suffixes.size() > 32) throw std::logic_error("too many features for a SelectionRow");
  return suffixes;
}

/// As TargetMap::device(), but most of the probed names are no device, and need no message.
std::optional<DeviceModel> device_if_valid(const TargetMap& map, const std::string& name) {
  try {
    for (const auto& vendor : map.vendors()) {
      if (vendor->device(name)) return map.device(name);
    }
  } catch (const Failure&) {
    return std::nullopt;
  }
  return std::nullopt;
}

/// For each image that the device gets, the combinations of features with which it does.
std::map<size_t, uint32_t> probe_device(const TargetMap& map, std::span<const Candidate> candidates,
                                        const std::string& name,
                                        std::span<const std::string> suffixes) {
  const std::optional<DeviceModel> plain = device_if_valid(map, name);
  const auto may_run = [&](const Candidate& one) { return runs_on_processor(one.rule, *plain); };
  if (!plain || std::ranges::none_of(candidates, may_run)) return {};
  std::map<size_t, uint32_t> answers;
  for (size_t i = 0; i < suffixes.size(); ++i) {
    const std::optional<DeviceModel> device = device_if_valid(map, name + suffixes[i]);
    if (!device) continue;
    const std::vector<size_t> ranked = rank_candidates(candidates, *device);
    if (!ranked.empty()) answers[ranked.front()] |= 1U << i;
  }
  return answers;
}

}  // namespace

std::vector<std::string> selection_features(const TargetMap& map) {
  std::vector<std::string> features;
  for (const auto& vendor : map.vendors()) {
    for (std::string& feature : vendor->target_features()) features.push_back(std::move(feature));
  }
  return features;
}

std::vector<SelectionRow> tabulate_selection(const TargetMap& map,
                                             std::span<const Candidate> candidates) {
  const std::vector<std::string> suffixes = feature_suffixes(map);
  std::vector<SelectionRow> rows;
  for (const auto& [stem, numbers] : find_boundaries(map, candidates)) {
    std::map<size_t, uint32_t> previous;
    for (auto first = numbers.begin(); std::next(first) != numbers.end(); ++first) {
      const uint32_t last = *std::next(first) - 1;
      const std::string name = *first == 0 ? stem : concat(stem, *first);
      const std::map<size_t, uint32_t> answers = probe_device(map, candidates, name, suffixes);
      if (answers == previous) {
        for (SelectionRow& row : std::span(rows).last(answers.size())) row.last = last;
        continue;
      }
      for (const auto& [image, combinations] : answers)
        rows.push_back({stem, *first, last, combinations, image});
      previous = answers;
    }
  }
  return rows;
}

}  // namespace devbin
