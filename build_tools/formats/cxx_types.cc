#include "build_tools/formats/cxx_types.h"

#include <utility>

namespace devbin {

uint32_t builtin_type_size(std::string_view type) {
  constexpr std::pair<std::string_view, uint32_t> kSizes[] = {
      {"bool", 1},  {"char", 1},      {"short", 2},  {"int", 4},      {"long", 8},
      {"float", 4}, {"long long", 8}, {"double", 8}, {"__int128", 16}};
  if (type.ends_with('*')) return 8;
  for (const std::string_view sign : {"unsigned ", "signed "}) {
    if (type.starts_with(sign)) type.remove_prefix(sign.size());
  }
  for (const auto& [name, size] : kSizes) {
    if (name == type) return size;
  }
  return 0;
}

bool is_floating_type(std::string_view type) { return type == "float" || type == "double"; }

}  // namespace devbin
