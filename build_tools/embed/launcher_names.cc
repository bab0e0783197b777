#include "build_tools/embed/launcher_names.h"

#include <algorithm>
#include <cctype>

#include "build_tools/embed/blob.h"
#include "build_tools/formats/cxx_types.h"
#include "build_tools/formats/demangle.h"
#include "runtime/pack/cxx_name.h"
#include "support/tokens.h"

namespace devbin {
namespace {

/// Those that a C kernel, a module or a variant can be named.
bool is_cxx_keyword(std::string_view word) {
  constexpr std::string_view kKeywords =
      "alignas alignof and and_eq asm auto bitand bitor bool break case catch char class compl "
      "concept const consteval constexpr constinit continue decltype default delete do double else "
      "enum explicit export extern false float for friend goto if inline int long mutable "
      "namespace "
      "new noexcept not not_eq nullptr operator or or_eq private protected public register "
      "requires "
      "return short signed sizeof static struct switch template this throw true try typedef typeid "
      "typename union unsigned using virtual void volatile while xor xor_eq";
  static const std::vector<std::string_view> kWords = split(kKeywords, " ");
  return std::ranges::count(kWords, word) != 0;
}

bool starts_with_digit(std::string_view text) {
  return !text.empty() && std::isdigit(static_cast<uint8_t>(text[0])) != 0;
}

/// Whether a template argument is a value: "128", "-1", "true" or "(lib::Mode)1".
bool is_value_argument(std::string_view argument) {
  return starts_with_digit(argument) || argument.starts_with('-') || argument.starts_with('(') ||
         argument == "true" || argument == "false";
}

}  // namespace

std::string flat_identifier(std::string_view text) {
  std::string name;
  if (is_c_identifier(text)) {
    name = text;
  } else {
    const std::string key = cxx_key(text);
    for (size_t at = 0; at < key.size(); ++at) {
      const char c = key[at];
      const bool is_sign = c == '-' && at > 0 && (key[at - 1] == '<' || key[at - 1] == ',');
      if (std::isalnum(static_cast<uint8_t>(c)) != 0 || is_sign) {
        name += is_sign ? 'm' : c;
      } else if (!name.empty() && !name.ends_with('_')) {
        name += '_';
      }
    }
    if (name.ends_with('_')) name.pop_back();
  }
  if (name.empty() || starts_with_digit(name)) name.insert(0, "v");
  return is_cxx_keyword(name) ? name + '_' : name;
}

std::optional<std::string> spell_for_cxx(std::string_view type) {
  if (type.empty()) return std::nullopt;
  std::vector<std::string> tokens = cxx_tokens(type);
  for (size_t at = 0; at < tokens.size(); ++at) {
    const std::string& token = tokens[at];
    const bool is_cast = token == "(" && (at == 0 || is_any_of(tokens[at - 1], {"<", ","}));
    const bool is_plain = is_c_identifier(token) || starts_with_digit(token) || is_cast ||
                          is_any_of(token, {"::", "<", ">", ",", "*", "-", ")"});
    // Not every host compiler has the last few.
    if (!is_plain || is_any_of(token, {"namespace", "decltype", "__vector", "_Complex", "_Float16",
                                       "__bf16", "__fp16"})) {
      return std::nullopt;
    }
    const bool is_builtin =
        is_cxx_keyword(token) ||
        is_any_of(token, {"__int128", "wchar_t", "char8_t", "char16_t", "char32_t"});
    // "struct s*" may declare s, which a qualified name cannot.
    const bool continues = at > 0 && is_any_of(tokens[at - 1], {"::", "struct", "union", "enum"});
    if (is_c_identifier(token) && !is_builtin && !continues) {
      tokens.insert(tokens.begin() + static_cast<ptrdiff_t>(at++), "::");
    }
  }
  return join_cxx_tokens(tokens);
}

std::optional<std::string> spell_for_c(std::string_view type, bool is_mangled) {
  if (!spell_for_cxx(type) || type.find_first_of(":<(") != std::string_view::npos)
    return std::nullopt;
  std::vector<std::string> tokens = cxx_tokens(type);
  for (std::string& token : tokens) {
    if (token == "CUtensorMap_st") {
      token = "CUtensorMap";
    } else if (is_mangled && token != "*" && !is_cxx_keyword(token)) {
      return std::nullopt;
    }
  }
  return join_cxx_tokens(tokens);
}

std::optional<CxxFunctionName> split_function_name(std::string_view name) {
  const size_t arguments = name.ends_with('>') ? start_of_final_group(name) : name.size();
  CxxFunctionName function;
  for (const std::string_view part : split(name.substr(0, arguments), ":")) {
    if (!is_c_identifier(part)) return std::nullopt;
    function.namespaces.push_back(flat_identifier(part));
  }
  if (function.namespaces.empty()) return std::nullopt;
  function.identifier = function.namespaces.back();
  function.namespaces.pop_back();
  if (arguments == name.size()) return function;

  std::vector<std::string> parameters;
  std::vector<std::string> conditions;
  for (const std::string& argument :
       split_cxx_list(name.substr(arguments + 1, name.size() - arguments - 2))) {
    const std::optional<std::string> spelled = spell_for_cxx(argument);
    if (!spelled) return std::nullopt;
    const std::string parameter = concat('T', parameters.size());
    const bool is_value = is_value_argument(argument);
    parameters.push_back(concat(is_value ? "auto " : "typename ", parameter));
    conditions.push_back(concat(is_value ? "::devbin::detail::kSameValue<" : "::std::is_same_v<",
                                parameter, ", ", *spelled, '>'));
  }
  if (parameters.empty()) return function;
  function.template_head = concat("template <", join(parameters, ", "), ">\n  requires(",
                                  join(conditions, " && "), ")\n");
  return function;
}

}  // namespace devbin
