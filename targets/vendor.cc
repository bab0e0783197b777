#include "targets/vendor.h"

#include <algorithm>

#include "support/text.h"

namespace devbin {

bool Vendor::covers(const Request& scope, const Target& target) const {
  const Rule wide = rule(scope.target);
  const std::string features = rule(target).features;
  if (!std::ranges::includes(split(features, " "), split(wide.features, " "))) return false;
  if (scope.target.processor == target.processor) return true;
  if (scope.members.empty()) return list_has_device(wide.serves, target.processor);
  return std::ranges::any_of(scope.members,
                             [&](const Request& member) { return covers(member, target); });
}

std::string image_file_name(const Target& target) {
  std::string name = concat(target.triple, "--", target.name, target.extension);
  std::ranges::replace(name, ':', '_');
  return name;
}

}  // namespace devbin
