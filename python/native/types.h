// Element and parameter types, read from a demangler's spelling or from a buffer's format.
#pragma once

#include <devbin/devbin.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace devbin::python {

struct ElementType {
  /// DLPack's codes. Its other codes may appear too.
  enum Code : uint8_t {
    kInt = 0,
    kUnsigned = 1,
    kFloat = 2,
    kBfloat = 4,
    kComplex = 5,
    kBool = 6,
    kFloat8E4m3 = 10,
    kFloat8E4m3Fnuz = 11,
    kFloat8E5m2 = 12,
    kFloat8E5m2Fnuz = 13,
    kOther = 254,  ///< An array of records, say. It fits only kAny.
    kAny = 255,    ///< Untyped memory, or a parameter whose type is not a known number.
  };

  Code code = kAny;
  uint16_t bits = 0;

  bool operator==(const ElementType&) const = default;
  bool is_float8() const { return code >= kFloat8E4m3 && code <= kFloat8E5m2Fnuz; }
  /// NumPy's name for it.
  std::string name() const;
};

/// `format` is in the syntax of Python's struct module; null means bytes.
ElementType element_type_of_format(const char* format, size_t item_size);

struct Parameter {
  enum Kind : uint8_t {
    kPointer,
    kNumber,
    kOpaque,   ///< A struct or an enum.
    kUnknown,  ///< The pack has only its size.
  };

  explicit Parameter(const devbin_param_info& info);

  Kind kind = kUnknown;
  ElementType element;     ///< Of the number, or of what the pointer points to.
  bool is_const = false;   ///< Whether it points to const.
  uint32_t alignment = 1;  ///< Of what it points to, where that is known.
  uint32_t size;
};

}  // namespace devbin::python
