#include "build_tools/formats/names.h"

#include "support/report.h"

namespace devbin {
namespace {

constexpr size_t kLongestName = 200;
constexpr std::string_view kNamePunctuation = "_-.+";

}  // namespace

std::string harmless_file_name(std::string_view text) {
  std::string name = text.empty() || text.starts_with('.') ? "_" : "";
  for (const char c : text.substr(0, kLongestName - name.size())) {
    name += is_spelled_with(lower_case({&c, 1}), kNamePunctuation) ? c : '_';
  }
  return name;
}

std::string harmless_module_name(std::string_view text) {
  return harmless_file_name(concat(text.starts_with('-') ? "_" : "", text));
}

void check_module_name(std::string_view name) {
  if (harmless_module_name(name) == name) return;
  fail(Fault::kUsage, "'", printable(name), "' cannot name a module; use up to ", kLongestName,
       " letters, digits and ", kNamePunctuation, ", with no dot or hyphen at the start");
}

void check_attribute_key(std::string_view key) {
  // `devbin pack` names an attribute as MODULE:KEY.
  if (!key.empty() && key.find(':') == key.npos) return;
  fail(Fault::kUsage, "'", key, "' cannot be an attribute's key; use a name with no ':'");
}

void check_variant_name(std::string_view name) {
  if (harmless_file_name(name) == name && lower_case(name) != kManifestName) return;
  fail(Fault::kUsage, "'", printable(name), "' cannot name a variant; use up to ", kLongestName,
       " letters, digits and ", kNamePunctuation, ", with no dot at the start");
}

}  // namespace devbin
