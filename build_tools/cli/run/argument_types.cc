#include "build_tools/cli/run/argument_types.h"

#include <algorithm>

#include "support/text.h"

namespace devbin {
namespace {

// As a demangler spells them. Plain `char` is left out: it often means bytes of any type.
constexpr std::pair<std::string_view, ElementType> kParameterTypes[] = {
    {"signed char", {'i', 1}},
    {"unsigned char", {'u', 1}},
    {"bool", {'u', 1}},
    {"short", {'i', 2}},
    {"unsigned short", {'u', 2}},
    {"int", {'i', 4}},
    {"unsigned int", {'u', 4}},
    {"long", {'i', 8}},
    {"long long", {'i', 8}},
    {"unsigned long", {'u', 8}},
    {"unsigned long long", {'u', 8}},
    {"__half", {'f', 2}},
    {"_Float16", {'f', 2}},
    {"half", {'f', 2}},
    {"devbin_half", {'f', 2}},
    {"devbin_bfloat16", {'b', 2}},
    {"__nv_bfloat16", {'b', 2}},
    {"__hip_bfloat16", {'b', 2}},
    {"__bf16", {'b', 2}},
    {"float", {'f', 4}},
    {"double", {'f', 8}},
};

std::string_view without_qualifiers(std::string_view type) {
  for (const std::string_view qualifier : {" restrict", " volatile", " const"}) {
    if (type.ends_with(qualifier)) type.remove_suffix(qualifier.size());
  }
  return type;
}

bool argument_fits(std::string_view type, const Array& argument) {
  type = without_qualifiers(type);
  const bool is_pointer = type.ends_with('*');
  // An integer for a pointer is an address, usually 0.
  if (is_pointer && !argument.is_buffer()) return !argument.type.is_float();
  if (is_pointer) type = without_qualifiers(type.substr(0, type.size() - 1));
  const auto* known =
      std::ranges::find(kParameterTypes, type, &std::pair<std::string_view, ElementType>::first);
  if (known == std::end(kParameterTypes)) return true;
  return is_pointer == argument.is_buffer() && known->second == argument.type;
}

}  // namespace

std::vector<std::string> type_mismatches(const KernelInfo& kernel,
                                         std::span<const Array> arguments) {
  std::vector<std::string> notes;
  if (arguments.size() != kernel.params.size()) return notes;  // The launch reports that.
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Array& argument = arguments[i];
    if (argument_fits(kernel.params[i].type, argument)) continue;
    notes.push_back(concat("kernel '", kernel.shown_name(), "': argument ", i + 1, " is ",
                           argument.is_buffer() ? argument.describe() : argument.type.name(),
                           ", but the parameter's type is '", kernel.params[i].type, "'"));
  }
  return notes;
}

}  // namespace devbin
