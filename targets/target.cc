#include "targets/target.h"

#include <algorithm>

#include "support/text.h"

namespace devbin {

std::string image_file_name(const Target& target) {
  std::string name = concat(target.triple, "--", target.name, target.extension);
  std::ranges::replace(name, ':', '_');
  return name;
}

}  // namespace devbin
