#include "python/native/types.h"

#include <algorithm>
#include <bit>
#include <type_traits>
#include <utility>

namespace devbin::python {
namespace {

static_assert(std::endian::native == std::endian::little);

// Plain `char` is left out: a pointer to it often means bytes of any type.
constexpr std::pair<std::string_view, ElementType> kNumberTypes[] = {
    {"bool", {ElementType::kBool, 8}},
    {"signed char", {ElementType::kInt, 8}},
    {"short", {ElementType::kInt, 16}},
    {"int", {ElementType::kInt, 32}},
    {"long", {ElementType::kInt, 64}},
    {"long long", {ElementType::kInt, 64}},
    {"unsigned char", {ElementType::kUnsigned, 8}},
    {"unsigned short", {ElementType::kUnsigned, 16}},
    {"unsigned int", {ElementType::kUnsigned, 32}},
    {"unsigned long", {ElementType::kUnsigned, 64}},
    {"unsigned long long", {ElementType::kUnsigned, 64}},
    {"__half", {ElementType::kFloat, 16}},
    {"_Float16", {ElementType::kFloat, 16}},
    {"half", {ElementType::kFloat, 16}},
    {"float", {ElementType::kFloat, 32}},
    {"double", {ElementType::kFloat, 64}},
    {"devbin_half", {ElementType::kFloat, 16}},
    {"devbin_bfloat16", {ElementType::kBfloat, 16}},
    {"__nv_bfloat16", {ElementType::kBfloat, 16}},
    {"__hip_bfloat16", {ElementType::kBfloat, 16}},
    {"__bf16", {ElementType::kBfloat, 16}},
    {"__nv_fp8_e4m3", {ElementType::kFloat8E4m3, 8}},
    {"__nv_fp8_e5m2", {ElementType::kFloat8E5m2, 8}},
    {"__hip_fp8_e4m3", {ElementType::kFloat8E4m3, 8}},
    {"__hip_fp8_e5m2", {ElementType::kFloat8E5m2, 8}},
    {"__hip_fp8_e4m3_fnuz", {ElementType::kFloat8E4m3Fnuz, 8}},
    {"__hip_fp8_e5m2_fnuz", {ElementType::kFloat8E5m2Fnuz, 8}},
};

constexpr std::pair<std::string_view, uint32_t> kVectorElementSizes[] = {
    {"char", 1},  {"uchar", 1},  {"short", 2},  {"ushort", 2},        {"int", 4},
    {"uint", 4},  {"long", 8},   {"ulong", 8},  {"longlong", 8},      {"ulonglong", 8},
    {"float", 4}, {"double", 8}, {"__half", 2}, {"__nv_bfloat16", 2}, {"__hip_bfloat16", 2},
};

/// For CUDA's and HIP's vectors, such as `float4`. It is 1 for any other type.
uint32_t vector_alignment(std::string_view type) {
  for (const auto& [element, size] : kVectorElementSizes) {
    if (type.size() != element.size() + 1 || !type.starts_with(element)) continue;
    if (type.back() == '1' || type.back() == '3') return size;
    if (type.back() == '2') return 2 * size;
    if (type.back() == '4') return std::min(4 * size, 16U);
  }
  return 1;
}

/// Returns whether `const` was among them.
bool remove_qualifiers(std::string_view& type) {
  for (const std::string_view qualifier : {" restrict", " volatile", " const"}) {
    if (!type.ends_with(qualifier)) continue;
    type.remove_suffix(qualifier.size());
    return remove_qualifiers(type) || qualifier == " const";
  }
  return false;
}

}  // namespace

std::string ElementType::name() const {
  const std::string width = std::to_string(bits);
  switch (code) {
    case kInt:
      return "int" + width;
    case kUnsigned:
      return "uint" + width;
    case kFloat:
      return "float" + width;
    case kBfloat:
      return "bfloat" + width;
    case kComplex:
      return "complex" + width;
    case kBool:
      return "bool";
    case kFloat8E4m3:
      return "float8_e4m3fn";
    case kFloat8E4m3Fnuz:
      return "float8_e4m3fnuz";
    case kFloat8E5m2:
      return "float8_e5m2";
    case kFloat8E5m2Fnuz:
      return "float8_e5m2fnuz";
    default:
      return "another type or byte order";
  }
}

ElementType element_type_of_format(const char* format, size_t item_size) {
  std::string_view text = format != nullptr ? format : "B";
  if (text.find_first_of("@=<") == 0) text.remove_prefix(1);
  const auto is_one_of = [&](std::string_view letters) {
    return text.size() == 1 && letters.find(text[0]) != letters.npos;
  };
  const auto bits = static_cast<uint16_t>(item_size * 8);
  if (is_one_of("efd")) return {ElementType::kFloat, bits};
  if (is_one_of("bhilqn")) return {ElementType::kInt, bits};
  if (is_one_of("BHILQN")) return {ElementType::kUnsigned, bits};
  if (is_one_of("?")) return {ElementType::kBool, bits};
  return {text.starts_with('Z') ? ElementType::kComplex : ElementType::kOther, bits};
}

Parameter::Parameter(const devbin_param_info& info) : size(info.size) {
  std::string_view type = info.type;
  if (type.empty()) return;
  remove_qualifiers(type);
  const bool is_pointer = type.ends_with('*');
  if (is_pointer) {
    type.remove_suffix(1);
    is_const = remove_qualifiers(type);
  } else if (type == "char") {
    type = std::is_signed_v<char> ? "signed char" : "unsigned char";
  }
  for (const auto& [spelling, number] : kNumberTypes) {
    if (spelling == type) element = number;
  }
  if (is_pointer && size == sizeof(void*)) {
    kind = kPointer;
    alignment = element.code == ElementType::kAny ? vector_alignment(type) : element.bits / 8U;
  } else {
    kind = !is_pointer && element.bits == size * 8 && !element.is_float8() ? kNumber : kOpaque;
  }
}

}  // namespace devbin::python
