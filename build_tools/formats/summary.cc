#include "build_tools/formats/summary.h"

#include <vector>

#include "support/report.h"
#include "support/text.h"

namespace devbin {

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
