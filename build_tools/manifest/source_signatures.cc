#include "build_tools/manifest/source_signatures.h"

#include <algorithm>
#include <map>
#include <set>

#include "build_tools/formats/cxx_types.h"
#include "runtime/pack/cxx_name.h"
#include "support/content_hash.h"
#include "support/tokens.h"

namespace devbin {
namespace {

using Words = std::vector<std::string>;
using Meanings = std::map<std::string, std::set<Words>, std::less<>>;

/// Stands for text that is not understood. A type that contains it is unknown.
constexpr const char* kUnreadable = "?";

struct Declarations {
  Meanings macros;
  Meanings aliases;    ///< From `typedef` and `using`.
  Meanings functions;  ///< The parameter lists of the kernels.
};

bool is_name_word(std::string_view word) {
  return is_spelled_with(lower_case(word), "_$") &&
         std::isdigit(static_cast<uint8_t>(word[0])) == 0;
}

bool has_word(std::span<const std::string> words, std::initializer_list<std::string_view> any) {
  return std::ranges::any_of(words, [&](const std::string& word) { return is_any_of(word, any); });
}

/// Records the macros, and returns the other words. A directive leaves a "#".
Words take_directives(std::string_view text, Meanings& macros) {
  const std::vector<Token> tokens = tokenize(without_byte_order_mark(text), "_$");
  Words words;
  for (size_t at = 0; at < tokens.size();) {
    words.emplace_back(tokens[at].text);
    const size_t start = at++;
    if (tokens[start].text != "#" || !tokens[start].starts_line) continue;
    Words line;
    for (; at < tokens.size() && (!tokens[at].starts_line || tokens[at - 1].text == "\\"); ++at) {
      if (tokens[at].text != "\\") line.emplace_back(tokens[at].text);
    }
    if (line.size() < 2 || line[0] != "define") continue;
    const bool takes_arguments =
        line.size() > 2 && line[2] == "(" && tokens[start + 3].space.empty();
    macros[line[1]].insert(takes_arguments ? Words{kUnreadable}
                                           : Words(line.begin() + 2, line.end()));
  }
  return words;
}

/// The index after the word at `at`, or after the whole group that it opens.
size_t after_word_group(std::span<const std::string> words, size_t at) {
  int depth = 0;
  do {
    depth += is_any_of(words[at], {"(", "[", "{"})   ? 1
             : is_any_of(words[at], {")", "]", "}"}) ? -1
                                                     : 0;
  } while (++at < words.size() && depth > 0);
  return at;
}

/// `words` are what follows `typedef`. A struct's own name stands for itself.
void read_typedef(std::span<const std::string> words, Meanings& aliases) {
  const auto name = std::ranges::find_if(words.rbegin(), words.rend(), is_name_word);
  if (name == words.rend()) return;
  if (has_word(words, {"{"}) && name == words.rbegin() && words[words.size() - 2] == "}") {
    aliases[*name].insert({*name});
  } else if (!has_word(words, {"{", "(", "[", ",", "#"})) {
    aliases[*name].emplace(words.begin(), std::prev(name.base()));
  } else {
    // An array, a function, or several names. Any word outside braces may be one of them.
    for (size_t at = 0; at < words.size();
         at = words[at] == "{" ? after_word_group(words, at) : at + 1) {
      const bool ends_name =
          at + 1 == words.size() || is_any_of(words[at + 1], {",", "[", ")", "__attribute__"});
      if (ends_name && is_name_word(words[at]) && builtin_type_size(words[at]) == 0) {
        aliases[words[at]].insert({kUnreadable});
      }
    }
  }
}

/// Reads only the global scope, so that no name is relative to a namespace or a template.
void read_declarations(std::string_view text, Declarations& found) {
  const Words all = take_directives(text, found.macros);
  const std::span words = all;
  for (size_t at = 0; at + 1 < words.size();) {
    const auto function = found.functions.find(words[at]);
    if (words[at] == "typedef" || words[at] == "using") {
      size_t end = at + 1;
      while (end < words.size() && words[end] != ";") end = after_word_group(words, end);
      const auto body = words.subspan(at + 1, end - at - 1);
      if (words[at] == "typedef") read_typedef(body, found.aliases);
      if (words[at] == "using" && body.size() > 2 && body[1] == "=") {
        found.aliases[body[0]].emplace(body.begin() + 2, body.end());
      }
      at = end;
    } else if (function != found.functions.end() && words[at + 1] == "(") {
      const size_t end = after_word_group(words, at + 1);
      if (end >= at + 3) function->second.emplace(&words[at + 2], &words[end - 1]);
      at = end;
    } else {
      at = words[at] == "\"C\"" && words[at + 1] == "{" ? at + 2 : after_word_group(words, at);
    }
  }
}

/// Every way to replace the names that have meanings. There are few, or else one that is
/// unreadable.
std::set<Words> substitute_names(const Words& words, const Meanings& meanings,
                                 std::set<std::string_view> active = {}) {
  constexpr size_t kMaxReadings = 16;
  constexpr size_t kMaxWords = 64;
  constexpr size_t kMaxDepth = 6;
  std::set<Words> readings = {{}};
  for (size_t at = 0; at < words.size(); ++at) {
    std::set<Words> replacements;
    const auto found = meanings.find(words[at]);
    const bool is_qualified =
        at > 0 && is_any_of(words[at - 1], {":", "::", "struct", "union", "enum"});
    if (found == meanings.end() || is_qualified || active.contains(words[at])) {
      replacements.insert({words[at]});
    } else if (active.size() < kMaxDepth) {
      active.insert(found->first);
      for (const Words& meaning : found->second) {
        replacements.merge(substitute_names(meaning, meanings, active));
      }
      active.erase(found->first);
    }
    std::set<Words> longer;
    for (const Words& start : readings) {
      for (const Words& replacement : replacements) {
        Words reading = start;
        reading.insert(reading.end(), replacement.begin(), replacement.end());
        longer.insert(reading);
      }
    }
    if (longer.empty() || longer.size() > kMaxReadings || longer.begin()->size() > kMaxWords) {
      return {{kUnreadable}};
    }
    readings = std::move(longer);
  }
  return readings;
}

struct SourceParam {
  std::set<std::string> types;  ///< An empty one is unknown.
  std::string name;
};

/// Removes attributes, a default value and the name. An array becomes a pointer.
Words type_words(const Words& declaration, std::string& name) {
  Words words;
  size_t dimensions = 0;
  for (size_t at = 0; at < declaration.size() && declaration[at] != "=";
       at = after_word_group(declaration, at)) {
    const std::string& word = declaration[at];
    if (word == "__attribute__" && at + 1 < declaration.size()) {
      ++at;
    } else if (word == "[") {
      ++dimensions;
    } else if (!is_any_of(word, {"register", "__grid_constant__"})) {
      words.push_back(word == "(" ? kUnreadable : word);
    }
  }
  std::string text = join(words, " ");
  for (size_t at = text.find(": :"); at != text.npos; at = text.find(": :")) text.erase(at + 1, 1);
  words = cxx_tokens(text);
  const auto named = std::ranges::find_if(
      words.rbegin(), words.rend(),
      [](const std::string& word) { return !is_any_of(word, {"const", "volatile"}); });
  if (named != words.rend() && named + 1 != words.rend() && is_name_word(*named) &&
      builtin_type_size(*named) == 0 && !is_any_of(named[1], {"::", "struct", "union", "enum"})) {
    name = *named;
    words.erase(std::prev(named.base()));
  }
  if (dimensions != 0) words.emplace_back(dimensions == 1 ? "*" : kUnreadable);
  return words;
}

/// Macros are replaced as text. Aliases are replaced after `const` has moved to their right, so
/// that `const P` is a constant pointer if P is a pointer.
SourceParam read_parameter(const Words& declaration, const Declarations& declared) {
  SourceParam param;
  for (const Words& expanded : substitute_names(declaration, declared.macros)) {
    for (const Words& resolved :
         substitute_names(type_words(expanded, param.name), declared.aliases)) {
      for (const Words& reading : substitute_names(resolved, declared.macros)) {
        std::string ignored;
        Words words = type_words(reading, ignored);
        while (!words.empty() && is_any_of(words.back(), {"const", "volatile"})) words.pop_back();
        const bool is_known = ignored.empty() && !has_word(words, {kUnreadable, "&", "{"});
        param.types.insert(is_known ? join_cxx_tokens(words) : "");
      }
    }
  }
  return param;
}

std::vector<Words> split_parameters(const Words& list) {
  if (list.empty() || list == Words{"void"}) return {};
  std::vector<Words> parameters(1);
  int depth = 0;
  for (const std::string& word : list) {
    depth += is_any_of(word, {"(", "[", "<"}) ? 1 : is_any_of(word, {")", "]", ">"}) ? -1 : 0;
    if (word == "," && depth == 0) {
      parameters.emplace_back();
    } else {
      parameters.back().push_back(word);
    }
  }
  return parameters;
}

/// Empty unless the declaration has the parameters' number, and a meaning of the right size for
/// each.
std::vector<SourceParam> read_fitting_parameters(const Words& list,
                                                 const std::vector<Param>& params,
                                                 const Declarations& declared) {
  const std::vector<Words> declarations = split_parameters(list);
  if (declarations.size() != params.size()) return {};
  std::vector<SourceParam> read;
  for (size_t i = 0; i < params.size(); ++i) {
    SourceParam& param = read.emplace_back(read_parameter(declarations[i], declared));
    std::erase_if(param.types, [&](const std::string& type) {
      const uint32_t size = builtin_type_size(type);
      return size != 0 && size != params[i].size;
    });
    if (param.types.empty()) return {};
  }
  return read;
}

void add_signature(KernelInfo& kernel, const Declarations& declared) {
  std::vector<SourceParam> merged(kernel.params.size());
  for (const Words& list : declared.functions.at(kernel.name)) {
    if (has_word(list, {"#"})) return;  // Which of its lines the compiler read is unknown.
    std::vector<SourceParam> read = read_fitting_parameters(list, kernel.params, declared);
    for (size_t i = 0; i < read.size(); ++i) {
      merged[i].types.merge(read[i].types);
      if (merged[i].name.empty()) merged[i].name = read[i].name;
    }
  }
  for (size_t i = 0; i < merged.size(); ++i) {
    const auto& [types, name] = merged[i];
    if (types.size() == 1 && !types.begin()->empty()) kernel.params[i].type = *types.begin();
    if (!name.empty()) kernel.params[i].name = name;
  }
}

bool lacks_mangled_types(const ImageKernel& kernel) {
  return kernel.info.cxx_name.empty() && !kernel.info.params.empty();
}

}  // namespace

void add_signatures_from_text(std::span<const std::string> texts,
                              std::span<const std::string> flags, std::span<ImageKernel> kernels) {
  Declarations declared;
  for (const ImageKernel& kernel : kernels) {
    if (lacks_mangled_types(kernel)) declared.functions.try_emplace(kernel.info.name);
  }
  for (const std::string& flag : flags) {
    const size_t start = flag.starts_with("-D") ? 0 : flag.find("=-D");
    if (start == std::string::npos) continue;
    std::string definition = flag.substr(flag.find('D', start) + 1);
    if (const size_t equals = definition.find('='); equals != definition.npos)
      definition[equals] = ' ';
    take_directives("#define " + definition, declared.macros);
  }
  for (const std::string& text : texts) read_declarations(text, declared);
  for (ImageKernel& kernel : kernels) {
    if (lacks_mangled_types(kernel)) add_signature(kernel.info, declared);
  }
}

void add_source_signatures(const ImageRecord& record, std::span<ImageKernel> kernels) {
  if (std::ranges::none_of(kernels, lacks_mangled_types)) return;
  std::vector<std::string> texts;
  for (const auto& [path, hash] : record.inputs.files()) {
    // A generated file has no recorded place. Its names stay as they are written.
    if (path.is_relative()) continue;
    if (!fs::is_regular_file(path) || file_hash(path) != hash) return;
    if (!is_any_of(path.extension().native(), {".ll", ".bc", ".ptx", ".s", ".py", ".mlir"})) {
      texts.push_back(read_file(path));
    }
  }
  add_signatures_from_text(texts, record.flags, kernels);
}

}  // namespace devbin
