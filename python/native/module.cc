// The extension module, and its Kernel type. That type uses Python's own API, because a nanobind
// class would collect each call's arguments in a new tuple and a new dict.
#include <nanobind/nanobind.h>
#include <structmember.h>

#include <cstddef>

#include "python/native/launch.h"

namespace devbin::python {
namespace {

struct KernelObject {
  PyObject base;
  vectorcallfunc call;
  Launcher* launcher;
};

Launcher& launcher_of(PyObject* self) { return *reinterpret_cast<KernelObject*>(self)->launcher; }

PyObject* call_kernel(PyObject* self, PyObject* const* arguments, size_t count,
                      PyObject* keywords) noexcept {
  try {
    launcher_of(self).launch({arguments, static_cast<size_t>(PyVectorcall_NARGS(count))}, keywords);
    return nb::none().release().ptr();
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    PyErr_Format(PyExc_TypeError, "an array or a stream describes itself wrongly: %s",
                 error.what());
  }
  return nullptr;
}

void destroy_kernel(PyObject* self) {
  const nb::object type = nb::steal(reinterpret_cast<PyObject*>(Py_TYPE(self)));
  delete &launcher_of(self);
  PyObject_Free(self);
}

PyObject* represent_kernel(PyObject* self) {
  return PyObject_Repr(launcher_of(self).source().ptr());
}

PyObject* get_from_source(PyObject* self, void* name) {
  return PyObject_GetAttrString(launcher_of(self).source().ptr(), static_cast<const char*>(name));
}

PyGetSetDef source_property(const char* name) {
  return {name, get_from_source, nullptr, nullptr, const_cast<char*>(name)};
}

nb::object make_kernel_type() {
  static PyMemberDef members[] = {
      {"__vectorcalloffset__", T_PYSSIZET, offsetof(KernelObject, call), READONLY, nullptr}, {}};
  static PyGetSetDef properties[] = {
      source_property("name"), source_property("attributes"), source_property("parameters"), {}};
  PyType_Slot slots[] = {
      {Py_tp_doc,
       const_cast<char*>("A kernel. Call it with its arguments and grid= to launch it.")},
      {Py_tp_call, reinterpret_cast<void*>(PyVectorcall_Call)},
      {Py_tp_dealloc, reinterpret_cast<void*>(destroy_kernel)},
      {Py_tp_repr, reinterpret_cast<void*>(represent_kernel)},
      {Py_tp_members, members},
      {Py_tp_getset, properties},
      {}};
  PyType_Spec spec = {"devbin.Kernel", sizeof(KernelObject), 0,
                      Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_IMMUTABLETYPE |
                          Py_TPFLAGS_DISALLOW_INSTANTIATION,
                      slots};
  PyObject* type = PyType_FromSpec(&spec);
  if (type == nullptr) throw nb::python_error();
  return nb::steal(type);
}

nb::object make_kernel(nb::handle type, nb::handle source) {
  auto launcher = std::make_unique<Launcher>(source);
  PyObject* self = PyType_GenericAlloc(reinterpret_cast<PyTypeObject*>(type.ptr()), 0);
  if (self == nullptr) throw nb::python_error();
  reinterpret_cast<KernelObject*>(self)->call = call_kernel;
  reinterpret_cast<KernelObject*>(self)->launcher = launcher.release();
  return nb::steal(self);
}

void bind_module(nb::module_& module) {
  // Frameworks keep their custom ops, and so our kernels, until after Python has ended.
  nb::set_leak_warnings(false);
  bind_devices(module);
  bind_packs(module);
  const nb::object type = make_kernel_type();
  module.attr("Kernel") = type;
  module.def("make_kernel", [type](nb::handle source) { return make_kernel(type, source); });
}

}  // namespace
}  // namespace devbin::python

NB_MODULE(_native, module) { devbin::python::bind_module(module); }
