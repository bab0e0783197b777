// Failures as Python exceptions. Everything here needs the GIL.
#pragma once

#include <devbin/devbin.h>
#include <nanobind/nanobind.h>

#include <string>

namespace devbin::python {

namespace nb = nanobind;

[[noreturn, gnu::cold]] inline void throw_error(PyObject* type, const std::string& message) {
  PyErr_SetString(type, message.c_str());
  throw nb::python_error();
}

inline void check(devbin_status status) {
  if (status == DEVBIN_OK) return;
  const std::string message = devbin_last_error();
  if (status == DEVBIN_INVALID_ARGUMENT) throw_error(PyExc_ValueError, message);
  const char* name = status == DEVBIN_NOT_FOUND  ? "NotFoundError"
                     : status == DEVBIN_NO_MATCH ? "NoMatchError"
                                                 : "Error";
  const nb::object type = nb::module_::import_("devbin._errors").attr(name);
  throw_error(type.ptr(), message);
}

/// Checks a call of the C API that may block, and lets other threads run meanwhile.
template <typename Call>
void check_without_gil(const Call& call) {
  check([&] {
    const nb::gil_scoped_release released;
    return call();
  }());
}

inline std::string type_name_of(nb::handle value) { return nb::inst_name(value).c_str(); }

}  // namespace devbin::python
