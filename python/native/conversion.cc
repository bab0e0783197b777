#include "python/native/conversion.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace devbin::python {
namespace {

/// Rounds to the nearest 16-bit float with this many fraction bits; empty if that overflows.
std::optional<uint64_t> encode_float16(double value, int fraction_bits) {
  const int bias = (1 << (14 - fraction_bits)) - 1;
  const uint64_t infinity = static_cast<uint64_t>(2 * bias + 1) << fraction_bits;
  const uint64_t sign = std::signbit(value) ? 0x8000 : 0;
  if (std::isnan(value)) return 0x7fff;
  if (std::isinf(value)) return sign | infinity;
  const int exponent = std::max(std::ilogb(value), 1 - bias);
  // The significand's leading 1 carries into the exponent field; a subnormal has none.
  const double significand = std::nearbyint(std::scalbn(std::abs(value), fraction_bits - exponent));
  const uint64_t bits = (static_cast<uint64_t>(exponent + bias - 1) << fraction_bits) +
                        static_cast<uint64_t>(significand);
  return bits < infinity ? std::optional(sign | bits) : std::nullopt;
}

std::optional<uint64_t> encode_float(nb::handle number, ElementType type) {
  const double value = PyFloat_AsDouble(number.ptr());
  if (value == -1 && PyErr_Occurred() != nullptr) return std::nullopt;
  if (type.bits == 64) return std::bit_cast<uint64_t>(value);
  if (type.bits == 16) return encode_float16(value, type.code == ElementType::kBfloat ? 7 : 10);
  const auto narrow = static_cast<float>(value);
  if (std::isinf(narrow) && !std::isinf(value)) return std::nullopt;
  return std::bit_cast<uint32_t>(narrow);
}

std::optional<uint64_t> encode_integer(nb::handle number, ElementType type) {
  if (type.code == ElementType::kInt) {
    int overflow = 0;
    const int64_t value = PyLong_AsLongLongAndOverflow(number.ptr(), &overflow);
    const int64_t high = value >> (type.bits - 1);
    if (overflow != 0 || (high != 0 && high != -1)) return std::nullopt;
    return static_cast<uint64_t>(value);
  }
  const uint64_t value = PyLong_AsUnsignedLongLong(number.ptr());
  if (value == UINT64_MAX && PyErr_Occurred() != nullptr) return std::nullopt;
  const uint64_t maximum = type.code == ElementType::kBool ? 1 : UINT64_MAX >> (64 - type.bits);
  return value <= maximum ? std::optional(value) : std::nullopt;
}

struct Conversion {
  const LoadedKernel& kernel;
  size_t index;
  const Parameter& parameter;
  Argument& argument;

  [[noreturn, gnu::cold]] void reject(PyObject* error, const std::string& problem) const {
    PyErr_Clear();
    const devbin_param_info& info = *kernel.info().params[index];
    std::string declared = *info.type != 0 ? info.type : std::to_string(info.size) + " bytes";
    if (*info.name != 0) declared += std::string(" ") + info.name;
    throw_error(error, std::string("kernel '") + kernel.info().name + "': argument " +
                           std::to_string(index + 1) + " (" + declared + ") " + problem);
  }

  [[noreturn, gnu::cold]] void reject_type(const std::string& hint) const {
    reject(PyExc_TypeError, "has type " + type_name_of(argument.object) + "; " + hint);
  }

  uint64_t number() const {
    const ElementType type = parameter.element;
    const bool is_float = type.code == ElementType::kFloat || type.code == ElementType::kBfloat;
    nb::object value = nb::borrow(argument.object);
    if (!argument.is_array && !PyLong_Check(value.ptr()) && !PyFloat_Check(value.ptr()))
      value = interop("plain_number")(value);
    if (!PyLong_Check(value.ptr()) && !(is_float && PyFloat_Check(value.ptr())))
      reject_type(is_float ? "pass a number" : "pass an integer");
    const auto bits = is_float ? encode_float(value, type) : encode_integer(value, type);
    if (bits) return *bits;
    PyErr_Clear();
    reject(PyExc_OverflowError, std::string("is ") + nb::repr(value).c_str() +
                                    "; pass a value in the range of " + type.name());
  }

  uint64_t array_address() const {
    const Location device = kernel.device.location;
    if (!argument.is_reachable_from(device)) {
      reject(PyExc_ValueError, "is on " + argument.location.name() + ", but the kernel runs on " +
                                   device.name() + "; copy it there first");
    }
    const auto address = reinterpret_cast<uintptr_t>(argument.address);
    const ElementType wanted = parameter.element;
    if (wanted.code != ElementType::kAny) {
      // Most libraries have no 8-bit floats, and keep them as bytes.
      const bool is_untyped =
          argument.element.code == ElementType::kAny ||
          (wanted.is_float8() && argument.element == ElementType{ElementType::kUnsigned, 8});
      if (argument.element != wanted && !is_untyped) {
        reject(PyExc_TypeError,
               "is an array of " + argument.element.name() + "; convert it to " + wanted.name());
      }
    }
    if ((address & (parameter.alignment - 1)) != 0) {
      reject(PyExc_ValueError,
             "is not aligned to " + std::to_string(parameter.alignment) + " bytes; pass a copy");
    }
    if (argument.is_read_only && !parameter.is_const && device.backend == Location::kHost)
      reject(PyExc_ValueError, "is read-only, but the kernel may write to it; pass a copy");
    return address;
  }

  uint64_t pointer() const {
    PyObject* object = argument.object.ptr();
    if (argument.is_array || (PyBytes_Check(object) && argument.read_host_array()))
      return array_address();
    if (argument.object.is_none()) return 0;
    // A plain integer is more often a misplaced size than an address.
    const nb::object address = interop("raw_address")(argument.object);
    if (address.is_none()) reject_type("pass an array, None, or an address as ctypes.c_void_p");
    return nb::cast<uint64_t>(address);
  }

  // Nothing says whether these bytes hold an integer or a float, so the caller has to.
  const void* bytes() const {
    HostView& view = argument.view;
    if (argument.location != Location{} || !view.open(argument.object) || !view.is_contiguous()) {
      reject_type(parameter.kind == Parameter::kUnknown
                      ? "the pack lacks the parameter's type, so pass a value with a size, such "
                        "as numpy.int32(n) or ctypes.c_float(x)"
                      : "pass bytes, a ctypes object, or a NumPy scalar or record");
    }
    if (view.size() != parameter.size) {
      reject(PyExc_TypeError, "has " + std::to_string(view.size()) + " bytes; pass a value of " +
                                  std::to_string(parameter.size));
    }
    return view.data();
  }
};

}  // namespace

const void* convert_argument(const LoadedKernel& kernel, size_t index, Argument& argument,
                             uint64_t& storage) {
  const Parameter& parameter = kernel.parameters[index];
  const Conversion conversion = {kernel, index, parameter, argument};
  const bool may_be_pointer =
      parameter.kind == Parameter::kUnknown && parameter.size == sizeof(void*);
  if (parameter.kind == Parameter::kNumber) {
    storage = conversion.number();
  } else if (parameter.kind == Parameter::kPointer ||
             (may_be_pointer && (argument.is_array || argument.object.is_none()))) {
    storage = conversion.pointer();
  } else {
    return conversion.bytes();
  }
  return &storage;  // A narrower value is in its first bytes.
}

}  // namespace devbin::python
