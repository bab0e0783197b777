#include "build_tools/manifest/source_signatures.h"

#include <algorithm>
#include <set>

#include "build_tools/formats/cxx_types.h"
#include "build_tools/manifest/source_declarations.h"
#include "runtime/pack/cxx_name.h"
#include "support/content_hash.h"
#include "support/tokens.h"

namespace devbin {
namespace {

/// Every way to replace the names that have meanings. There are few, or else one that is
/// unreadable.
std::set<Words> substitute_within(const Words& words, const Meanings& meanings,
                                  std::set<std::string_view>& active, int& steps_left) {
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
    } else if (active.size() < kMaxDepth && steps_left > 0) {
      steps_left -= static_cast<int>(found->second.size());
      active.insert(found->first);
      for (const Words& meaning : found->second) {
        replacements.merge(substitute_within(meaning, meanings, active, steps_left));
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

std::set<Words> substitute_names(const Words& words, const Meanings& meanings) {
  std::set<std::string_view> active;
  int steps_left = 200;  // Macros that are often redefined could take exponential time.
  return substitute_within(words, meanings, active, steps_left);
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

void add_signatures_from_text(std::vector<std::string> texts, std::span<const std::string> flags,
                              std::span<ImageKernel> kernels) {
  std::vector<std::string> names;
  for (const ImageKernel& kernel : kernels) {
    if (lacks_mangled_types(kernel)) names.push_back(kernel.info.name);
  }
  for (const std::string& flag : flags) {
    const size_t start = flag.starts_with("-D") ? 0 : flag.find("=-D");
    if (start == std::string::npos) continue;
    std::string definition = flag.substr(flag.find('D', start) + 1);
    if (const size_t equals = definition.find('='); equals != definition.npos)
      definition[equals] = ' ';
    texts.push_back("#define " + definition);
  }
  const Declarations declared = read_declarations(texts, names);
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
  add_signatures_from_text(std::move(texts), record.flags, kernels);
}

}  // namespace devbin
