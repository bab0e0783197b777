#include "build_tools/compile/source_text.h"
#include "build_tools/formats/demangle.h"
#include "support/text.h"

#include <algorithm>
#include <cctype>
#include <optional>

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
  return concat("'", name_of_symbol(name), "' is in both ", first_file, " and ", second_file,
                "; each keeps its own, so the host cannot look it up; if it needs to, rename one");
}

namespace {

std::optional<IncludeMention::Kind> mention_kind(std::string_view before) {
  if (before.ends_with("__has_")) return IncludeMention::Kind::kHasInclude;
  if (before.ends_with('.')) return IncludeMention::Kind::kAssembler;
  const size_t last = before.find_last_not_of(" \t");
  if (last != before.npos && before[last] == '#') return IncludeMention::Kind::kInclude;
  return std::nullopt;
}

}  // namespace

std::vector<IncludeMention> scan_includes(std::string_view text) {
  std::vector<IncludeMention> mentions;
  for (size_t at = 0; (at = text.find("inc", at)) != text.npos; ++at) {
    const auto kind = mention_kind(text.substr(0, at));
    if (!kind) continue;
    std::string_view rest = text.substr(at, text.find('\n', at) - at);
    const std::string_view word = rest.substr(0, rest.find_first_of(" \t(\\\"<"));
    if (word != "include" && word != "include_next" && word != "incbin") continue;
    rest.remove_prefix(std::min(rest.find_first_not_of(" \t(\\", word.size()), rest.size()));
    if (!rest.starts_with('"') && !rest.starts_with('<')) continue;
    const size_t end = rest.find_first_of("\\\">", 1);
    if (end != rest.npos && end > 1) {
      mentions.push_back({*kind, std::string(rest.substr(1, end - 1)), rest[0] == '<'});
    }
  }
  return mentions;
}

std::vector<std::string_view> scan_python_imports(std::string_view text) {
  std::vector<std::string_view> names;
  bool is_continued = false;
  for (std::string_view line : split(text, "\r\n")) {
    line = line.substr(0, line.find('#'));
    const std::vector<std::string_view> words = split(line, " \t.,:;()\\");
    if (!is_continued && std::ranges::count(words, "import") == 0) continue;
    is_continued = (is_continued || line.find('(') != line.npos) && line.find(')') == line.npos;
    std::ranges::copy_if(words, std::back_inserter(names), [](std::string_view word) {
      return !is_any_of(word, {"from", "import", "as", "try"}) &&
             std::ranges::all_of(word, [](unsigned char c) { return std::isalnum(c) || c == '_'; });
    });
  }
  return names;
}

bool mentions_target_macro(std::string_view text) {
  constexpr std::string_view kMacro = "DEVBIN_TARGET";
  for (size_t at = 0; (at = text.find("DEVBIN", at)) != text.npos; ++at) {
    const std::string_view name =
        text.substr(at, text.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ_", at) - at);
    if (name.starts_with(kMacro) || kMacro.starts_with(name)) return true;
  }
  return false;
}

}  // namespace devbin
