#include "build_tools/formats/names.h"

#include "support/report.h"
#include "support/text.h"

#include <vector>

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

std::string count_of(size_t count, std::string_view noun) {
  return concat(count, ' ', noun, count == 1 ? "" : "s");
}

std::string shorten_name(std::string_view name) {
  constexpr size_t kLongestShown = 80;
  if (name.size() <= kLongestShown) return std::string(name);
  return concat(name.substr(0, kLongestShown - 3), "...");
}

std::string summarize_names(std::span<const std::string> names) {
  constexpr size_t kShown = 3;
  // "and 1 more" would be no shorter than the name.
  const size_t shown = names.size() <= kShown + 1 ? names.size() : kShown;
  std::vector<std::string> quoted;
  quoted.reserve(shown);
  for (const std::string& name : names.first(shown)) {
    quoted.push_back(concat("'", shorten_name(name), "'"));
  }
  return concat(join(quoted, ", "),
                shown < names.size() ? concat(" and ", names.size() - shown, " more") : "");
}

void report_first_notes(std::span<const std::string> notes, std::string_view rest) {
  constexpr size_t kShown = 5;
  const size_t shown = notes.size() <= kShown + 1 ? notes.size() : kShown;
  for (const std::string& note : notes.first(shown)) report_note(printable(note));
  if (shown < notes.size()) report_note(concat(notes.size() - shown, " more ", rest));
}

}  // namespace devbin
