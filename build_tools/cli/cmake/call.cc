#include "build_tools/cli/cmake/call.h"

#include <algorithm>

#include "support/error.h"
#include "support/tokens.h"

namespace devbin {
namespace {

constexpr char kUnitSeparator = '\x1f';

struct Keyword {
  enum Scope { kLibrary, kModule, kSection };
  enum Values {
    kNone,
    kOne,
    kNames,     ///< Needed while the project is configured.
    kSettings,  ///< May hold generator expressions.
    kCommand,   ///< Likewise, but each argument is one value, and not a list.
  };

  std::string_view name;
  Scope scope;
  Values values;
  std::string_view choices;
  const SettingRow* setting = nullptr;
};

/// CMake's own keywords, and then one for each build setting.
const std::vector<Keyword>& all_keywords() {
  static const std::vector<Keyword> kAll = [] {
    using enum Keyword::Scope;
    using enum Keyword::Values;
    std::vector<Keyword> all = {{"COMPRESS", kLibrary, kOne, "none fast best"},
                                {"ALLOW_DIFFERENT_PARAMS", kLibrary, kNone},
                                {"OVERRIDE_VARIABLE", kLibrary, kOne},
                                {"REQUIRE", kLibrary, kNames},
                                {"EMBED_METHOD", kLibrary, kOne, "assembly array"},
                                {"STANDALONE", kLibrary, kNone},
                                {"LAUNCHERS", kLibrary, kNone},
                                {"LAUNCHER_INCLUDES", kLibrary, kNames},
                                {"SIDE_FILES", kLibrary, kNames},
                                {"SIDE_FILE_DIR", kLibrary, kOne},
                                {"SIDE_FILE_DESTINATION", kLibrary, kOne},
                                {"TARGETS", kModule, kNames},
                                {"MODE", kModule, kOne},
                                {"PREBUILT_DIR", kModule, kOne},
                                {"FOR", kModule, kNames},
                                {"VARIANT", kModule, kOne},
                                {"SOURCE_LIST", kSection, kNames},
                                {"IMAGES", kSection, kNames}};
    using Kind = SettingRow::Kind;
    const std::map<Kind, Keyword::Values> values = {{Kind::kSwitch, kNone},
                                                    {Kind::kNumber, kOne},
                                                    {Kind::kSelectors, kNames},
                                                    {Kind::kCommand, kCommand}};
    for (const SettingRow& row : setting_rows()) {
      all.push_back({row.keyword, row.is_for_module() ? kModule : kSection,
                     values.contains(row.kind) ? values.at(row.kind) : kSettings, "", &row});
    }
    return all;
  }();
  return kAll;
}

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

const Keyword* find_keyword(std::string_view argument) {
  const auto found = std::ranges::find(all_keywords(), argument, &Keyword::name);
  return found == all_keywords().end() ? nullptr : &*found;
}

/// In devbin 0.1.0 these were no keywords, so after DEFINITIONS they still name macros, unless a
/// value follows that is no definition.
bool is_released_macro(std::span<const std::string> rest) {
  if (!is_any_of(rest[0], {"CHECKED", "HIP_HEADERS", "HOST_LANES", "HSA_ONLY", "INSTANTIATE",
                           "LAUNCHERS", "LAUNCHER_INCLUDES", "STANDALONE", "TRITON"}))
    return false;
  if (rest.size() == 1 || find_keyword(rest[0])->values == Keyword::kNone) return true;
  const std::string name = lower_case(rest[1].substr(0, rest[1].find('=')));
  return name.starts_with("-d") || (is_spelled_with(name, "_") && !parse_number(name));
}

std::vector<std::string> keyword_names() {
  std::vector<std::string> names;
  for (const Keyword& keyword : all_keywords()) names.emplace_back(keyword.name);
  return names;
}

[[noreturn]] void fail_as_unknown_keyword(const std::string& argument) {
  const std::vector<std::string> names = keyword_names();
  fail(Fault::kUsage, "unknown keyword '", argument, "'", suggest_closest(argument, names),
       "; the keywords are ", join(names, ", "));
}

/// A misspelt keyword would be taken for one more value of the keyword before it.
bool is_stray_keyword(const Keyword& keyword, const std::vector<std::string>& values,
                      const std::string& argument) {
  if (argument.empty() ||
      argument.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ_") != std::string::npos) {
    return false;
  }
  if (keyword.values == Keyword::kCommand || keyword.values == Keyword::kOne) return false;
  if (find_keyword(argument + 'S') ||
      (argument.ends_with('S') && find_keyword({argument.begin(), argument.end() - 1}))) {
    return true;
  }
  if (keyword.name.ends_with("_OPTIONS")) return values.empty() || !values.back().starts_with('-');
  return (keyword.name == "SOURCES" || keyword.name == "IMAGES" ||
          keyword.name == "INCLUDE_DIRECTORIES") &&
         !fs::exists(argument);
}

class CallParser {
 public:
  explicit CallParser(CallStage stage) : stage_(stage) {}

  CMakeArgs parse(std::string_view text) {
    std::vector<std::string> arguments = split_outside_expressions(text, kUnitSeparator);
    if (!arguments.back().empty()) fail(Fault::kUsage, "a '$<' is never closed; add its '>'");
    arguments.pop_back();
    for (auto next = arguments.begin(); next != arguments.end();) {
      const Keyword* keyword = find_keyword(*next);
      if (keyword == nullptr) fail_as_unknown_keyword(*next);
      const auto first = ++next;
      auto last = std::find_if(first, arguments.end(), find_keyword);
      while (keyword->name == "DEFINITIONS" && last != arguments.end() &&
             is_released_macro({last, arguments.end()}))
        last = std::find_if(last + 1, arguments.end(), find_keyword);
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
    // TARGETS alone gives the library's modules their default targets.
    call_.has_module |= keyword.scope != Keyword::kLibrary && keyword.name != "TARGETS";
    const bool opens_section = keyword.name == "FOR" || keyword.name == "VARIANT";
    const std::vector<std::string> values = values_of(keyword, arguments);
    if (keyword.scope != Keyword::kSection) in_section_ = false;
    if (values.empty() && opens_section) fail(Fault::kUsage, keyword.name, " has an empty value");
    if (values.empty() && keyword.name == "SOURCES" && !settings().has("SOURCES"))
      add_placeholder_source(arguments.back());
    if (values.empty() && keyword.values != Keyword::kNone) return;
    about(keyword.name, [&] { apply(keyword, values); });
    in_section_ |= opens_section;
  }

  void apply(const Keyword& keyword, const std::vector<std::string>& values) {
    ModuleSpec& spec = call_.spec;
    if (keyword.setting != nullptr) {
      if (keyword.values == Keyword::kNone) settings().add(keyword.name);
      for (const std::string& value : values) {
        // As target_compile_definitions() does, this removes a leading -D.
        const bool has_flag = keyword.name == "DEFINITIONS" && value.starts_with("-D");
        if (!has_flag || value != "-D")
          settings().add(keyword.name, value.substr(has_flag ? 2 : 0));
      }
    } else if (keyword.name == "FOR") {
      spec.sections.push_back({.selectors = join(values, " ")});
    } else if (keyword.name == "VARIANT") {
      spec.sections.push_back({.variant = values[0]});
    } else if (keyword.name == "PREBUILT_DIR") {
      spec.prebuilt.directory = values[0];
    } else if (keyword.name == "SOURCE_LIST") {
      add_source_list(values);
    } else if (keyword.name == "IMAGES") {
      if (in_section_ && !spec.sections.back().selectors.empty()) {
        fail(Fault::kUsage, "an image says itself what it is for; move it before the first FOR");
      }
      for (const std::string& file : values)
        spec.prebuilt.named_files.emplace_back(file,
                                               in_section_ ? spec.sections.back().variant : "");
    } else if (!keyword.choices.empty()) {
      if (std::ranges::count(split(keyword.choices, " "), lower_case(values[0])) == 0) {
        fail(Fault::kUsage, "'", values[0], "' is not one of ", keyword.choices);
      }
      call_.values[std::string(keyword.name)] = {lower_case(values[0])};
    } else {
      std::vector<std::string>& stored = call_.values[std::string(keyword.name)];
      if (keyword.values == Keyword::kOne) stored.clear();
      stored.insert(stored.end(), values.begin(), values.end());
    }
  }

  void add_source_list(const std::vector<std::string>& values) {
    if (values.size() > 2) fail(Fault::kUsage, "it takes one file, and the name of a list in it");
    const fs::path& file = call_.source_lists.emplace_back(values[0]);
    const std::string text = read_text_file(file);
    about(file.string(), [&] {
      for (const auto& path : parse_source_list(text, values.size() > 1 ? values[1] : "")) {
        if (!fs::is_regular_file(file.parent_path() / path)) {
          fail(Fault::kBadInput, "'", path,
               "' is missing; paths start at the list's own directory");
        }
        settings().add("SOURCES", file.parent_path() / path);
      }
    });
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
    if (find_keyword(definition) != nullptr) {
      call_.warnings.push_back(concat("'", definition, "' is taken for a macro, as it follows ",
                                      "DEFINITIONS. For the keyword, move it before DEFINITIONS. ",
                                      "For the macro, write -D", definition));
      return;
    }
    constexpr size_t kMinTypoLength = 5;  // Shorter names are too often near FOR or MODE.
    if (definition.size() < kMinTypoLength || !is_spelled_with(lower_case(definition), "_")) return;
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
    // Include directories are not compared with the manifest; the headers in them are.
    if (keyword.setting->affects_output && keyword.name != "INCLUDE_DIRECTORIES")
      call_.spec.prebuilt.settings_are_complete = false;
    if (keyword.name == "SOURCES" ||
        (keyword.name == "PRODUCER" && expression.starts_with("$<TARGET_FILE:"))) {
      call_.unevaluated_dependencies.push_back(expression);
    }
  }

  void add_placeholder_source(const std::string& argument) {
    const fs::path source = argument.substr(0, argument.find_last_not_of('>') + 1);
    if (is_placeholder_source(source)) settings().add("SOURCES", source);
  }

  Settings& settings() {
    return in_section_ ? call_.spec.sections.back().settings : call_.spec.common;
  }

  CallStage stage_;
  CMakeArgs call_;
  bool in_section_ = false;
};

}  // namespace

std::string CMakeArgs::text(std::string_view keyword) const {
  const auto found = values.find(keyword);
  return found == values.end() ? "" : join(found->second, " ");
}

bool is_placeholder_source(const fs::path& source) {
  return source.native().find("$<") != std::string::npos;
}

std::vector<std::string> split_cmake_list(std::string_view list) {
  std::vector<std::string> items = split_outside_expressions(list, ';');
  std::erase(items, "");
  return items;
}

CMakeArgs parse_call(std::string_view text, CallStage stage) {
  return CallParser(stage).parse(text);
}

}  // namespace devbin
