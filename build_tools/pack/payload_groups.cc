#include "build_tools/pack/payload_groups.h"

#include <map>
#include <tuple>

namespace devbin {

PayloadGroups group_payloads(std::span<const PayloadKey> keys) {
  // Choosing bases compares every pair in a group.
  constexpr size_t kMaxGroupSize = 32;

  PayloadGroups result;
  std::map<std::pair<PayloadChecksum, std::string_view>, uint32_t> owners;
  std::map<std::tuple<std::string_view, std::string_view, std::string_view>, size_t> open_groups;
  for (uint32_t index = 0; index < keys.size(); ++index) {
    const PayloadKey& key = keys[index];
    const uint32_t owner = owners.try_emplace({key.checksum, key.side_file}, index).first->second;
    result.owners.push_back(owner);
    if (owner != index) continue;

    const auto [open, is_new] = open_groups.try_emplace({key.module, key.format, key.side_file});
    if (is_new || result.groups[open->second].size() == kMaxGroupSize) {
      open->second = result.groups.size();
      result.groups.emplace_back();
    }
    result.groups[open->second].push_back(index);
  }
  return result;
}

}  // namespace devbin
