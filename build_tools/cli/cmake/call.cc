#include "build_tools/cli/cmake/call.h"

#include <algorithm>

#include "build_tools/cli/cmake/keywords.h"
#include "support/error.h"

namespace devbin {
namespace {

constexpr char kUnitSeparator = '\x1f';

/// Splits at each separator that is neither escaped nor inside a generator expression.
std::vector<std::string> split_outside_expressions(std::string_view text, char separator) {
  std::vector<std::string> items(1);
  int depth = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text.substr(i).starts_with("$<")) ++depth;
    if (text[i] == '>' && depth > 0) --depth;
    if (separator == ';' && text.substr(i).starts_with("\\;")) {
      items.back() += text[++i];
    } else if (text[i] == separator && depth == 0) {
      items.emplace_back();
    } else {
      items.back() += text[i] == kUnitSeparator ? ';' : text[i];
    }
  }
  return items;
}

const Keyword* find_keyword(std::string_view word) {
  const auto found = std::ranges::find(call_keywords(), word, &Keyword::name);
  return found == call_keywords().end() ? nullptr : &*found;
}

std::vector<std::string> keyword_names() {
  std::vector<std::string> names;
  for (const Keyword& keyword : call_keywords()) names.emplace_back(keyword.name);
  return names;
}

[[noreturn]] void fail_as_unknown_keyword(const std::string& word) {
  const std::vector<std::string> names = keyword_names();
  fail(Fault::kUsage, "unknown keyword '", word, "'", suggest_closest(word, names),
       "; the keywords are ", join(names, ", "));
}

/// A misspelt keyword would pass for one more value of the keyword before it.
bool is_stray_keyword(const Keyword& keyword, const std::vector<std::string>& values,
                      const std::string& word) {
  if (word.empty() || word.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ_") != std::string::npos) {
    return false;
  }
  if (keyword.values == Keyword::kCommand || keyword.values == Keyword::kOne) return false;
  if (find_keyword(word + 'S') ||
      (word.ends_with('S') && find_keyword({word.begin(), word.end() - 1}))) {
    return true;
  }
  if (keyword.name.ends_with("_OPTIONS")) return values.empty() || !values.back().starts_with('-');
  return (keyword.name == "SOURCES" || keyword.name == "IMAGES" ||
          keyword.name == "INCLUDE_DIRECTORIES") &&
         !fs::exists(word);
}

class CallParser {
 public:
  explicit CallParser(CallStage stage) : stage_(stage) {}

  Call parse(std::string_view text) {
    std::vector<std::string> arguments = split_outside_expressions(text, kUnitSeparator);
    if (!arguments.back().empty()) fail(Fault::kUsage, "a '$<' is never closed; add its '>'");
    arguments.pop_back();
    for (auto next = arguments.begin(); next != arguments.end();) {
      const Keyword* keyword = find_keyword(*next);
      if (keyword == nullptr) fail_as_unknown_keyword(*next);
      const auto first = ++next;
      auto last = std::find_if(first, arguments.end(), find_keyword);
      if (keyword->values == Keyword::kNone) last = first;
      if (keyword->values == Keyword::kOne && last != first) last = first + 1;
      take(*keyword, {first, last});
      next = last;
    }
    return std::move(call_);
  }

 private:
  void take(const Keyword& keyword, std::span<const std::string> arguments) {
    if (keyword.scope == Keyword::kLibrary && !stage_.is_library) {
      fail(Fault::kUsage, keyword.name, " is for the whole library; move it to devbin_add_kernels");
    }
    if (keyword.values != Keyword::kNone && arguments.empty()) {
      fail(Fault::kUsage, keyword.name,
           " has no value; give one, take the keyword out, or put a variable that may be empty in "
           "quotes");
    }
    call_.has_module |= keyword.scope != Keyword::kLibrary;
    const bool opens_section = keyword.name == "FOR" || keyword.name == "VARIANT";
    const std::vector<std::string> values = values_of(keyword, arguments);
    if (keyword.scope != Keyword::kSection) section_ = "";
    if (values.empty() && opens_section) fail(Fault::kUsage, keyword.name, " has an empty value");
    if (values.empty() && keyword.name == "SOURCES" && settings().sources.empty())
      add_stand_in(arguments.back());
    if (values.empty() && keyword.values != Keyword::kNone) return;
    about(keyword.name, [&] { keyword.apply({call_, settings(), section_, values}); });
    if (opens_section) section_ = keyword.name;
  }

  std::vector<std::string> values_of(const Keyword& keyword,
                                     std::span<const std::string> arguments) {
    const bool is_list = keyword.values == Keyword::kNames || keyword.values == Keyword::kSettings;
    std::vector<std::string> values;
    for (const std::string& argument : arguments) {
      for (const std::string& value :
           is_list ? split_cmake_list(argument) : std::vector{argument}) {
        if (!stage_.is_evaluated && is_stray_keyword(keyword, values, value)) {
          fail_as_unknown_keyword(value);
        }
        if (!stage_.is_evaluated && value.find("$<") != std::string::npos) {
          defer(keyword, value);
          if (keyword.values != Keyword::kCommand) continue;
        }
        if (keyword.name == "DEFINITIONS") warn_if_like_a_keyword(value);
        if (!value.empty()) values.push_back(value);
      }
    }
    return values;
  }

  /// Any name may be a macro's, so this cannot be an error.
  void warn_if_like_a_keyword(const std::string& definition) {
    constexpr size_t kShortestTypo = 5;  // Shorter names are too often near FOR or MODE.
    if (definition.size() < kShortestTypo || !is_spelled_with(lower_case(definition), "_")) return;
    const std::string closest = suggest_closest(definition, keyword_names());
    if (closest.empty()) return;
    call_.warnings.push_back(concat("'", definition, "' is taken for a macro, as it is no keyword",
                                    closest, ". If it is a macro, write -D", definition));
  }

  void defer(const Keyword& keyword, const std::string& expression) {
    if (keyword.values != Keyword::kSettings && keyword.values != Keyword::kCommand) {
      fail(Fault::kUsage, keyword.name, " is needed while the project is configured, so it cannot ",
           "take the generator expression '", expression, "'; use a variable");
    }
    if (expression.find("$<COMPILE_LANG") != std::string::npos) {
      fail(Fault::kUsage, keyword.name, " cannot take '", expression,
           "', since to CMake no device ",
           "source has a language; use CUDA_OPTIONS, HIP_OPTIONS or a FOR section");
    }
    call_.is_partial |= keyword.name != "INCLUDE_DIRECTORIES" && keyword.name != "ATTRIBUTES";
    if (keyword.name == "SOURCES" ||
        (keyword.name == "PRODUCER" && expression.starts_with("$<TARGET_FILE:"))) {
      call_.unevaluated_dependencies.push_back(expression);
    }
  }

  void add_stand_in(const std::string& argument) {
    const fs::path source = argument.substr(0, argument.find_last_not_of('>') + 1);
    if (is_stand_in(source)) settings().sources.push_back(source);
  }

  BuildSettings& settings() {
    if (section_ == "FOR") return call_.spec.for_targets.back().settings;
    return section_ == "VARIANT" ? call_.spec.variants.back().settings : call_.spec.common;
  }

  CallStage stage_;
  Call call_;
  std::string_view section_;
};

std::vector<const BuildSettings*> all_settings(const ModuleSpec& spec) {
  std::vector<const BuildSettings*> all = {&spec.common};
  for (const TargetSettings& section : spec.for_targets) all.push_back(&section.settings);
  for (const VariantSettings& section : spec.variants) all.push_back(&section.settings);
  return all;
}

}  // namespace

bool Call::has_sources() const {
  return std::ranges::any_of(all_settings(spec), [](const BuildSettings* settings) {
    return !settings->sources.empty() || !settings->producer.empty();
  });
}

std::vector<fs::path> Call::sources() const {
  std::vector<fs::path> all;
  for (const BuildSettings* settings : all_settings(spec)) {
    all.insert(all.end(), settings->sources.begin(), settings->sources.end());
  }
  return all;
}

bool is_stand_in(const fs::path& source) { return source.native().find("$<") != std::string::npos; }

std::vector<std::string> split_cmake_list(std::string_view list) {
  std::vector<std::string> items = split_outside_expressions(list, ';');
  std::erase(items, "");
  return items;
}

Call parse_call(std::string_view text, CallStage stage) { return CallParser(stage).parse(text); }

}  // namespace devbin
