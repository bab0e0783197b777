#include "build_tools/formats/demangle.h"

#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <memory>

namespace devbin {
namespace {

void replace_all(std::string& text, std::string_view from, std::string_view to) {
  for (size_t at = text.find(from); at != text.npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
}

/// The depth of brackets, from either end of a text. Within parentheses, '<' and '>' may be
/// operators.
class BracketDepth {
 public:
  void add(char c) {
    parentheses_ += c == '(' ? 1 : c == ')' ? -1 : 0;
    if (parentheses_ != 0) return;
    if (c == '<' || c == '[' || c == '{') ++others_;
    if (c == '>' || c == ']' || c == '}') --others_;
  }
  bool is_outside() const { return parentheses_ == 0 && others_ == 0; }

 private:
  int parentheses_ = 0;
  int others_ = 0;
};

/// Removes what keeps the private symbols of different files apart: devbin's "$fileN", clang's
/// ".static.HASH", and nvcc's "__nv_static_N_", which N characters and a '_' follow.
std::string_view without_file_marks(std::string_view symbol) {
  constexpr std::string_view kNvccPrefix = "__nv_static_";
  for (const std::string_view suffix : {"$file", ".static.", ".intern."}) {
    symbol = symbol.substr(0, symbol.rfind(suffix));
  }
  if (!symbol.starts_with(kNvccPrefix)) return symbol;
  const std::string_view rest = symbol.substr(kNvccPrefix.size());
  const std::string_view digits = rest.substr(0, rest.find('_'));
  const uint64_t skipped = digits.size() + 2 + parse_number(digits).value_or(UINT32_MAX);
  return skipped < rest.size() ? rest.substr(skipped) : symbol;
}

std::string call_demangler(const std::string& symbol) {
  const std::unique_ptr<char, decltype(&std::free)> text(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  return text != nullptr ? text.get() : "";
}

/// The demangler of GCC 12 lacks the 16-bit floating types, so two unused types stand in for them.
std::string demangled_text(const std::string& symbol) {
  std::string older = symbol;
  replace_all(older, "DF16_", "Df");
  replace_all(older, "DF16b", "Dd");
  std::string text = call_demangler(older);
  if (older == symbol) return text;
  replace_all(text, "decimal32", "_Float16");
  replace_all(text, "decimal64", "__bf16");
  return text.empty() ? call_demangler(symbol) : text;
}

/// A function template's name follows its return type, and a space.
std::string plain_name(std::string_view declaration) {
  std::string name;
  BracketDepth depth;
  for (const char c : declaration) {
    depth.add(c);
    name += c;
    if (!depth.is_outside()) continue;
    if (c == ' ') name.clear();
    if (constexpr std::string_view kAnonymous = "(anonymous namespace)::";
        name.ends_with(kAnonymous)) {
      name.resize(name.size() - kAnonymous.size());
    }
  }
  return name;
}

/// Gives HIP's vector types their CUDA names, and drops nvcc's namespace for private names.
void remove_vendor_spellings(std::string& text) {
  constexpr std::string_view kVector = "HIP_vector_type<";
  for (size_t at = text.find(kVector); at != text.npos; at = text.find(kVector, at + 1)) {
    const size_t end = text.find("u>", at);
    if (end == text.npos || text.find('<', at + kVector.size()) < end) continue;
    std::string name = text.substr(at + kVector.size(), end - at - kVector.size());
    replace_all(name, "unsigned ", "u");
    std::erase_if(name, [](char c) { return c == ' ' || c == ','; });
    text.replace(at, end + 2 - at, name);
  }
  for (size_t at = text.find("_INTERNAL_"); at != text.npos; at = text.find("_INTERNAL_", at + 1)) {
    const size_t end = text.find_first_of(" :,<>()", at);
    const bool starts_name = at == 0 || std::strchr(" <(&", text[at - 1]) != nullptr;
    if (starts_name && end != text.npos && text[end] == ':') text.erase(at, end + 2 - at);
  }
  // "&(f(int))" is a function's address as a template argument. For some symbols it is "&f".
  for (size_t at = text.find("&("); at != text.npos; at = text.find("&(", at + 1)) {
    BracketDepth depth;
    size_t end = at + 1;
    for (depth.add(text[end]); !depth.is_outside() && end + 1 < text.size();)
      depth.add(text[++end]);
    const std::string function = text.substr(at + 2, end - at - 2);
    if (!function.ends_with(')')) continue;
    text.replace(at + 1, end - at, plain_name(function.substr(0, start_of_final_group(function))));
  }
  replace_all(text, " >", ">");
}

}  // namespace

size_t start_of_final_group(std::string_view text) {
  BracketDepth depth;
  for (size_t at = text.size(); (text.ends_with(')') || text.ends_with('>')) && at-- > 0;) {
    depth.add(text[at]);
    if (depth.is_outside()) return at;
  }
  return text.size();
}

std::vector<std::string> split_cxx_list(std::string_view list) {
  std::vector<std::string> items(1);
  BracketDepth depth;
  for (const char c : list) {
    depth.add(c);
    if (c == ',' && depth.is_outside()) {
      items.emplace_back();
    } else if (c != ' ' || !items.back().empty()) {
      items.back() += c;
    }
  }
  std::erase(items, "");  // An empty pack of parameters leaves one.
  return items;
}

std::optional<Demangled> demangle(std::string_view symbol) {
  const std::string bare(without_file_marks(symbol));
  if (!bare.starts_with("_Z")) {
    const bool is_private = bare != symbol && !bare.empty() && symbol.find("$file") == symbol.npos;
    return is_private ? std::optional(Demangled{bare}) : std::nullopt;
  }
  std::string text = demangled_text(bare);
  remove_vendor_spellings(text);
  const size_t params = text.ends_with(')') ? start_of_final_group(text) : text.size();
  Demangled result{plain_name(std::string_view(text).substr(0, params))};
  if (result.name.empty()) return std::nullopt;
  if (params < text.size()) {
    result.param_types = split_cxx_list(text.substr(params + 1, text.size() - params - 2));
  }
  return result;
}

std::string name_of_symbol(std::string_view symbol) {
  return demangle(symbol).value_or(Demangled{std::string(symbol)}).name;
}

void add_cxx_names(DeviceImage& image) {
  for (ImageKernel& kernel : image.kernels) {
    std::optional<Demangled> demangled = demangle(kernel.info.name);
    if (!demangled) continue;
    kernel.info.cxx_name = std::move(demangled->name);
    // clang leaves empty structs out of an AMD kernel's parameters.
    std::vector<Param>& params = kernel.info.params;
    if (demangled->param_types.size() != params.size()) continue;
    for (size_t i = 0; i < params.size(); ++i)
      params[i].type = std::move(demangled->param_types[i]);
  }
  for (VariableInfo& variable : image.variables) {
    variable.cxx_name = demangle(variable.symbol).value_or(Demangled{}).name;
  }
  // The others are a function's static variables, and those that several files define.
  std::erase_if(image.variables, [](const VariableInfo& variable) {
    return variable.cxx_name.empty() || variable.symbol.find("_ZZ") != std::string::npos ||
           variable.symbol.find("$file") != std::string::npos;
  });
  std::ranges::sort(image.variables);
  image.variables.erase(std::ranges::unique(image.variables).begin(), image.variables.end());
}

}  // namespace devbin
