#include "python/native/device.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <algorithm>
#include <array>
#include <optional>

#include "python/native/arrays.h"

namespace devbin::python {
namespace {

constexpr std::array<std::string_view, 4> kBackendNames = {"host", "cuda", "hip", "hsa"};

devbin_status wait_for_every_stream(devbin_device* device) {
  const devbin_status status = devbin_wait_other_streams(device);
  return status != DEVBIN_OK ? status : devbin_wait(device, nullptr);
}

Buffer allocate(const Device& device, size_t size) {
  void* address = nullptr;
  check_without_gil([&] { return devbin_alloc(device.handle, size, &address); });
  // Python may drop the last reference while a kernel still uses the memory.
  const auto free_when_idle = [handle = device.handle](void* memory) {
    const nb::gil_scoped_release released;
    wait_for_every_stream(handle);
    devbin_free(handle, memory);
  };
  return {device, address, size, {}, {address, free_when_idle}};
}

void view_for_copy(HostView& view, nb::handle array) {
  if (!view.open(array)) {
    throw_error(PyExc_TypeError, "cannot copy a " + type_name_of(array) +
                                     "; pass a NumPy array or another host buffer");
  }
  if (!view.is_contiguous())
    throw_error(PyExc_ValueError, "the array is not C-contiguous; pass a contiguous copy");
}

void require_same_layout(const Buffer& buffer, const HostView& view) {
  if (view.size() != buffer.size) {
    throw_error(PyExc_ValueError, "the array has " + std::to_string(view.size()) +
                                      " bytes; pass one of the buffer's size, " +
                                      std::to_string(buffer.size));
  }
  if (buffer.element.code != ElementType::kAny && buffer.element != view.element()) {
    throw_error(PyExc_TypeError, "the array holds " + view.element().name() +
                                     "; pass one of the buffer's type, " + buffer.element.name());
  }
}

void copy(const Buffer& buffer, nb::handle array, bool to_host) {
  HostView view;
  view_for_copy(view, array);
  require_same_layout(buffer, view);
  if (to_host && view.is_read_only())
    throw_error(PyExc_ValueError, "the array is read-only; pass a writable one");
  if (buffer.size == 0) return;
  devbin_device* device = buffer.device.handle;
  check_without_gil([&] { return devbin_wait_other_streams(device); });
  check_without_gil([&] {
    return to_host ? devbin_download(device, view.data(), buffer.address, buffer.size)
                   : devbin_upload(device, buffer.address, view.data(), buffer.size);
  });
}

Buffer upload(const Device& device, nb::handle array) {
  HostView view;
  view_for_copy(view, array);
  Buffer buffer = allocate(device, view.size());
  buffer.element = view.element();
  copy(buffer, array, false);
  return buffer;
}

Stream create_stream(const Device& device) {
  void* stream = nullptr;
  check_without_gil([&] { return devbin_stream_create(device.handle, &stream); });
  const auto destroy = [handle = device.handle](void* created) {
    const nb::gil_scoped_release released;
    devbin_stream_destroy(handle, created);
  };
  return {device, {stream, destroy}};
}

}  // namespace

std::string Location::name() const {
  const std::string text(kBackendNames[backend]);
  return backend == kHost || index == kAnyIndex ? text : text + ":" + std::to_string(index);
}

Device::Device(const char* name) {
  check_without_gil([&] { return devbin_device_get(name, &handle); });
  const std::string full = devbin_device_get_info(handle)->name;
  const size_t colon = full.find(':');
  const auto* backend = std::ranges::find(kBackendNames, full.substr(0, colon));
  location.backend = static_cast<Location::Backend>(backend - kBackendNames.begin());
  if (colon != full.npos) location.index = std::stoi(full.substr(colon + 1));
}

void bind_devices(nb::module_& module) {
  nb::class_<Buffer>(module, "Buffer", nb::is_final(), "Device memory.")
      .def_ro("nbytes", &Buffer::size)
      .def_prop_ro("address",
                   [](const Buffer& self) { return reinterpret_cast<uintptr_t>(self.address); })
      .def("copy_from", [](const Buffer& self, nb::handle array) { copy(self, array, false); })
      .def("copy_to", [](const Buffer& self, nb::handle array) {
        copy(self, array, true);
        return nb::borrow(array);
      });

  nb::class_<Stream>(module, "Stream", nb::is_final(), "A queue of launches on one device.")
      .def_prop_ro(
          "handle",
          [](const Stream& self) { return reinterpret_cast<uintptr_t>(self.handle.get()); })
      .def("wait", [](const Stream& self) {
        check_without_gil([&] { return devbin_wait(self.device.handle, self.handle.get()); });
      });

  nb::class_<Device>(module, "Device")
      .def(
          "__init__",
          [](Device* self, const std::optional<std::string>& name) {
            new (self) Device(name ? name->c_str() : nullptr);
          },
          nb::arg().none())
      .def("describe",
           [](const Device& self) {
             const devbin_device_info& info = *devbin_device_get_info(self.handle);
             const devbin_device_limits& limits = *devbin_device_get_limits(self.handle);
             return nb::make_tuple(info.name, info.model, info.product, info.driver,
                                   limits.compute_units);
           })
      .def("alloc", allocate)
      .def("upload", upload)
      .def("stream", create_stream)
      .def("wait", [](const Device& self) {
        check_without_gil([&] { return wait_for_every_stream(self.handle); });
      });
}

}  // namespace devbin::python
