#include "build_tools/compile/fingerprint.h"

#include "support/text.h"

namespace devbin {

std::string fingerprint(const DefinitionTokens& definitions, std::string_view name) {
  std::string text;
  std::vector<std::string_view> reached = {name};
  std::map<std::string_view, size_t> numbers = {{name, 0}};
  for (size_t next = 0; next < reached.size(); ++next) {
    for (const std::string_view token : definitions.at(reached[next])) {
      if (definitions.contains(token)) {
        const auto [entry, is_new] = numbers.try_emplace(token, reached.size());
        if (is_new) reached.push_back(token);
        text += concat('\t', entry->second);
      } else {
        text += concat(' ', token);
      }
    }
    text += '\n';
  }
  return text;
}

std::string kept_apart_note(std::string_view name, std::string_view first_file,
                            std::string_view second_file) {
  return concat("'", name, "' is in both ", first_file, " and ", second_file,
                "; each keeps its own, so the host cannot look it up; if it needs to, rename one");
}

}  // namespace devbin
