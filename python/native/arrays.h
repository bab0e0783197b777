// What a launch needs to know about an argument before it knows the kernel's parameters.
// The common array types are read here; devbin/_interop.py reads the others.
#pragma once

#include <optional>

#include "python/native/device.h"
#include "python/native/dlpack.h"

namespace devbin::python {

/// A function of devbin/_interop.py.
nb::object interop(const char* function);

/// Holds an object's buffer, which keeps it from being resized.
class HostView {
 public:
  HostView() { view_.obj = nullptr; }
  HostView(const HostView&) = delete;
  HostView& operator=(const HostView&) = delete;
  ~HostView() {
    if (is_open()) PyBuffer_Release(&view_);
  }

  /// Returns false if the object has no buffer.
  bool open(nb::handle object);
  bool is_open() const { return view_.obj != nullptr; }
  void* data() const { return view_.buf; }
  size_t size() const { return static_cast<size_t>(view_.len); }
  bool is_read_only() const { return view_.readonly != 0; }
  bool is_contiguous() const { return PyBuffer_IsContiguous(&view_, 'C') != 0; }
  ElementType element() const { return element_; }

 private:
  Py_buffer view_;
  ElementType element_;
};

struct Argument {
  /// Throws TypeError for an array on a kind of device that devbin does not support.
  void read(nb::handle value);
  /// Reads an object that has a buffer as a host array.
  bool read_host_array();
  bool is_reachable_from(Location device) const;

  nb::handle object;
  bool is_array = false;

  // The rest describes an array.
  void* address = nullptr;  ///< Of its first element.
  ElementType element;
  Location location;
  bool is_pinned = false;
  bool is_read_only = false;
  /// The current stream of the array's framework comes from one of these, if it has one.
  const dlpack::ExchangeApi* exchange = nullptr;
  std::optional<void*> stream;
  /// A DLPack export, which owns the memory. Its producer ordered it with the default stream.
  nb::object capsule;
  HostView view;
};

}  // namespace devbin::python
