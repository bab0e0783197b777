#include "build_tools/cli/run/array.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "support/error.h"
#include "support/files.h"

namespace devbin {
namespace {

constexpr uint64_t kMaxArrayBytes = uint64_t{1} << 34;
constexpr ElementType kElementTypes[] = {{'i', 1}, {'i', 2}, {'i', 4}, {'i', 8},
                                         {'u', 1}, {'u', 2}, {'u', 4}, {'u', 8},
                                         {'f', 2}, {'f', 4}, {'f', 8}, {'b', 2}};

// IEEE binary16 and bfloat16, for which g++ 12 has no portable types. They differ only in how many
// of the 15 bits after the sign are the fraction.
struct ShortFloat {
  explicit ShortFloat(ElementType type)
      : fraction_bits(type.kind == 'b' ? 7 : 10),
        max_exponent(0x7fff >> fraction_bits),
        bias(max_exponent / 2) {}

  long double decode(uint64_t bits) const {
    const int exponent = static_cast<int>((bits & 0x7fff) >> fraction_bits);
    const uint64_t one = uint64_t{1} << fraction_bits;
    const auto significand = static_cast<long double>(bits % one + (exponent > 0 ? one : 0));
    long double magnitude = std::ldexp(significand, std::max(exponent, 1) - bias - fraction_bits);
    if (exponent == max_exponent) magnitude = bits % one == 0 ? INFINITY : NAN;
    return (bits & 0x8000) != 0 ? -magnitude : magnitude;
  }

  uint64_t encode(long double value) const {
    const uint64_t infinity = static_cast<uint64_t>(max_exponent) << fraction_bits;
    const uint64_t sign = std::signbit(value) ? 0x8000 : 0;
    if (std::isnan(value)) return sign | infinity | uint64_t{1} << (fraction_bits - 1);
    if (std::isinf(value)) return sign | infinity;
    const int exponent = std::max(std::ilogb(value), 1 - bias);
    // With the leading bit left in, a carry out of the fraction raises the exponent by itself.
    const auto significand = static_cast<uint64_t>(
        std::nearbyint(std::ldexp(std::fabs(value), fraction_bits - exponent)));
    const uint64_t scale = static_cast<uint64_t>(exponent + bias - 1) << fraction_bits;
    return sign | std::min(scale + significand, infinity);
  }

  int fraction_bits;
  int max_exponent;  ///< Biased; it marks infinities and NaNs.
  int bias;
};

uint64_t float_bits(long double value, ElementType type) {
  if (type.size == 2) return ShortFloat(type).encode(value);
  if (type.size == 4) return std::bit_cast<uint32_t>(static_cast<float>(value));
  return std::bit_cast<uint64_t>(static_cast<double>(value));
}

long double parse_element(std::string_view text) {
  const std::string terminated(text);
  char* end = nullptr;
  const long double value = std::strtold(terminated.c_str(), &end);
  if (terminated.empty() || *end != 0) {
    fail(Fault::kUsage, "'", text, "' is not a number; write one like 2, -0.5, 1e-3 or 0xff");
  }
  return value;
}

void fill_array(Array& array, const std::string& values) {
  const std::vector<std::string_view> items = split(values, ", ");
  if (items.size() != 1 && items.size() != array.count()) {
    fail(Fault::kUsage, "it has ", items.size(), " values for ", array.count(),
         "; give one for each, one for all, or iota (a decimal point is '.')");
  }
  const bool iota = values == "iota";
  const long double first = iota ? 0 : parse_element(items[0]);
  for (size_t index = 0; index < array.count(); ++index) {
    array.set(index, iota ? index : items.size() > 1 ? parse_element(items[index]) : first);
  }
}

Array parse_literal_array(std::string_view text) {
  const size_t equals = std::min(text.find('='), text.size());
  const std::string_view declared = text.substr(0, equals);
  const size_t bracket = std::min(declared.find('['), declared.size());
  const auto type =
      std::ranges::find(kElementTypes, declared.substr(0, bracket), &ElementType::name);
  const bool is_buffer = bracket < declared.size();
  if (type == std::end(kElementTypes) || (!is_buffer && equals == text.size())) {
    fail(Fault::kUsage, "write a scalar (f32=2), a buffer (f32[1024]=1, i32[64]=iota) or a .npy ",
         "file; the types are i8 to i64, u8 to u64, f16 to f64, and bf16");
  }
  Array array{*type};
  if (is_buffer) {
    const auto count = parse_number(declared.substr(bracket + 1, declared.size() - bracket - 2));
    if (!declared.ends_with(']') || !count || uint64_t{*count} * type->size > kMaxArrayBytes) {
      fail(Fault::kUsage, "the length in [ ] must be a whole number, for 16 GiB at most");
    }
    array.shape = {*count};
  }
  array.bytes.resize((is_buffer ? array.shape[0] : 1) * type->size);
  if (equals < text.size()) fill_array(array, std::string(text.substr(equals + 1)));
  return array;
}

constexpr std::string_view kNpyMagic = "\x93NUMPY";

// What follows a key in the header, a Python dict: {'descr': '<f4', 'shape': (3, 4), ...}
std::string_view npy_field(std::string_view header, std::string_view key, char open, char close) {
  const size_t name = header.find(concat('\'', key, '\''));
  const size_t first =
      name == std::string_view::npos ? name : header.find(open, name + key.size() + 2);
  const size_t last = first == std::string_view::npos ? first : header.find(close, first + 1);
  if (last == std::string_view::npos) {
    fail(Fault::kBadInput, "its header lacks '", key, "'; save it again with numpy.save");
  }
  return header.substr(first + 1, last - first - 1);
}

Array parse_npy(std::string_view file) {
  if (!file.starts_with(kNpyMagic) || file.size() < 12) {
    fail(Fault::kBadInput, "it is not a .npy file; write one with numpy.save");
  }
  const size_t length_size = file[6] == 1 ? 2 : 4;
  uint32_t header_size = 0;
  std::memcpy(&header_size, &file[8], length_size);
  const std::string_view header = file.substr(8 + length_size, header_size);

  // A boolean is a byte of 0 or 1.
  const std::string_view descr = npy_field(header, "descr", '\'', '\'');
  const auto type = std::ranges::find_if(kElementTypes, [&](const ElementType& each) {
    return descr.size() == 3 && each.kind != 'b' &&
           (descr == "|b1" ? "u1" : descr.substr(1)) == concat(each.kind, each.size);
  });
  if (type == std::end(kElementTypes)) {
    fail(Fault::kBadInput,
         "its elements are not plain integers or floats; convert it with astype()");
  }

  Array array{*type, {}, std::string(file.substr(8 + length_size + header.size()))};
  long double needed = type->size;
  for (const std::string_view extent : split(npy_field(header, "shape", '(', ')'), ", ")) {
    needed *= array.shape.emplace_back(parse_number(extent).value_or(UINT32_MAX));
  }
  if (needed != array.bytes.size()) {
    fail(Fault::kBadInput, "its ", array.bytes.size(),
         " bytes of data do not fit its shape; it is ", "truncated or damaged, so save it again");
  }
  if (npy_field(header, "fortran_order", ':', ',').find("True") != std::string_view::npos) {
    fail(Fault::kBadInput, "it is in Fortran order, and the kernel may expect either; save ",
         "numpy.ascontiguousarray(a) for rows, or a.T for columns");
  }
  for (auto element = array.bytes.begin(); descr[0] == '>' && element != array.bytes.end();
       element += type->size) {
    std::reverse(element, element + type->size);
  }
  return array;
}

}  // namespace

std::string ElementType::name() const { return kind == 'b' ? "bf16" : concat(kind, size * 8); }

long double Array::get(size_t index) const {
  uint64_t bits = 0;
  std::memcpy(&bits, &bytes[index * type.size], type.size);
  const uint32_t unused = 64 - type.size * 8;
  if (type.kind == 'u') return bits;
  if (type.kind == 'i') return static_cast<int64_t>(bits << unused) >> unused;
  if (type.size == 2) return ShortFloat(type).decode(bits);
  if (type.size == 4) return std::bit_cast<float>(static_cast<uint32_t>(bits));
  return std::bit_cast<double>(bits);
}

void Array::set(size_t index, long double value) {
  uint64_t bits = 0;
  if (type.is_float()) {
    bits = float_bits(value, type);
  } else if (std::fabs(value) < 0x1p64L && value >= INT64_MIN) {
    bits = value < 0 ? static_cast<uint64_t>(static_cast<int64_t>(value))
                     : static_cast<uint64_t>(value);
  }
  std::memcpy(&bytes[index * type.size], &bits, type.size);
  const bool kept =
      type.is_float() ? std::isinf(get(index)) == std::isinf(value) : get(index) == value;
  if (!kept)
    fail(Fault::kUsage, type.name(), " cannot hold ", fmt::format("{}", value),
         "; use another type");
}

std::string Array::text(size_t index) const {
  const long double value = get(index);
  if (type.kind == 'u') return concat(static_cast<uint64_t>(value));
  if (type.kind == 'i') return concat(static_cast<int64_t>(value));
  if (std::isnan(value)) return "nan";
  if (type.size == 8) return fmt::format("{}", static_cast<double>(value));
  return fmt::format("{}", static_cast<float>(value));
}

std::string Array::describe() const { return concat(type.name(), '[', count(), ']'); }

Array parse_array(const std::string& text) {
  const std::string lower = lower_case(text);
  if (lower.ends_with(".npy")) {
    const std::string file = read_file(text);
    return about(text, [&] { return parse_npy(file); });
  }
  return about(concat("'", text, "'"), [&] { return parse_literal_array(lower); });
}

std::string describe_difference(const Array& actual, const Array& expected, Tolerance tolerance) {
  if (actual.count() != expected.count()) {
    return concat("it has ", actual.count(), " elements, but the expected array has ",
                  expected.count());
  }
  if (!actual.type.is_float()) tolerance = {};
  std::string first;
  size_t wrong = 0;
  for (size_t index = 0; index < actual.count(); ++index) {
    const long double got = actual.get(index);
    const long double wanted = expected.get(index);
    const bool close =
        std::isfinite(wanted) &&
        std::fabs(got - wanted) <= tolerance.absolute + tolerance.relative * std::fabs(wanted);
    if (got == wanted || close || (std::isnan(got) && std::isnan(wanted))) continue;
    if (wrong++ == 0)
      first = concat("[", index, "] is ", actual.text(index), ", not ", expected.text(index));
  }
  return wrong == 0 ? "" : concat(wrong, " of ", actual.count(), " elements differ; ", first);
}

void write_npy(const fs::path& path, const Array& array) {
  if (array.type.kind == 'b') {  // NumPy has no bfloat16, and float32 holds each value exactly.
    Array wide{{'f', 4}, array.shape, std::string(array.count() * 4, 0)};
    for (size_t index = 0; index < array.count(); ++index) wide.set(index, array.get(index));
    return write_npy(path, wide);
  }
  std::string header = concat("{'descr': '<", array.type.kind, array.type.size,
                              "', 'fortran_order': False, 'shape': (");
  for (const uint64_t extent : array.shape) header += concat(extent, ", ");
  header += "), }";
  constexpr size_t kPrefixSize = 10;  // The magic, the version and the header's length.
  header.resize((kPrefixSize + header.size() + 64) / 64 * 64 - kPrefixSize - 1, ' ');
  header += '\n';

  OutputFile file(path);
  file.write(concat(kNpyMagic, '\1', '\0', static_cast<char>(header.size()),
                    static_cast<char>(header.size() >> 8), header));
  file.write(array.bytes);
  file.commit();
}

}  // namespace devbin
