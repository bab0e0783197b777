#include "python/native/arrays.h"

#include <algorithm>
#include <array>

namespace devbin::python {
namespace {

/// As `Protocol` in _interop.py.
enum class Protocol : uint8_t { kValue, kHostBuffer, kDevbinBuffer, kOther };

struct KnownType {
  PyObject* type = nullptr;  ///< A strong reference, so that no other type gets its address.
  Protocol protocol = Protocol::kValue;
  const dlpack::ExchangeApi* exchange = nullptr;
};

const dlpack::ExchangeApi* exchange_api_of(nb::handle type) {
  constexpr const char* kName = "dlpack_exchange_api";
  const nb::object capsule = nb::getattr(type, "__dlpack_c_exchange_api__", nb::none());
  if (PyCapsule_IsValid(capsule.ptr(), kName) == 0) return nullptr;
  const auto* api = static_cast<dlpack::ExchangeApi*>(PyCapsule_GetPointer(capsule.ptr(), kName));
  while (api != nullptr && api->major != dlpack::kMajorVersion) api = api->previous;
  return api != nullptr && api->borrow_tensor != nullptr ? api : nullptr;
}

KnownType known_type_of(nb::handle value) {
  // The GIL guards these. They have no destructor, which would run after Python has ended.
  static constinit std::array<KnownType, 32> cache;
  static constinit size_t misses = 0;
  const nb::handle type = value.type();
  for (const KnownType& known : cache) {
    if (known.type == type.ptr()) return known;
  }
  const KnownType found = {type.ptr(),
                           static_cast<Protocol>(nb::cast<int>(interop("protocol_of")(value))),
                           exchange_api_of(type)};
  type.inc_ref();
  nb::handle(std::exchange(cache[misses++ % cache.size()], found).type).dec_ref();
  return found;
}

void set_location(Argument& array, int32_t type, int32_t index) {
  switch (type) {
    case dlpack::kCpu:
      break;
    case dlpack::kCuda:
    case dlpack::kCudaManaged:
      array.location = {Location::kCuda, index};
      break;
    case dlpack::kRocm:
      array.location = {Location::kHip, index};
      break;
    case dlpack::kCudaHost:
    case dlpack::kRocmHost:
      array.location = {type == dlpack::kCudaHost ? Location::kCuda : Location::kHip,
                        Location::kAnyIndex};
      array.is_pinned = true;
      break;
    default:
      throw_error(PyExc_TypeError, "a " + type_name_of(array.object) +
                                       " is on DLPack device type " + std::to_string(type) +
                                       "; move it to the CPU, or to a CUDA or ROCm device");
  }
}

void read_tensor(Argument& array, const dlpack::Tensor& tensor) {
  if (tensor.data == nullptr && std::count(tensor.shape, tensor.shape + tensor.ndim, 0) == 0) {
    throw_error(PyExc_TypeError,
                "a " + type_name_of(array.object) +
                    " has no memory; under torch.compile, launch inside a custom op");
  }
  array.address = static_cast<char*>(tensor.data) + tensor.byte_offset;
  array.element = {
      tensor.dtype.lanes == 1 ? ElementType::Code{tensor.dtype.code} : ElementType::kOther,
      tensor.dtype.bits};
  set_location(array, tensor.device.device_type, tensor.device.device_id);
}

// The capsule is not renamed, so its own destructor releases the tensor.
void read_capsule(Argument& array) {
  PyObject* capsule = array.capsule.ptr();
  if (PyCapsule_IsValid(capsule, "dltensor") != 0)
    return read_tensor(array,
                       *static_cast<dlpack::Tensor*>(PyCapsule_GetPointer(capsule, "dltensor")));
  const auto* versioned =
      static_cast<dlpack::VersionedTensor*>(PyCapsule_GetPointer(capsule, "dltensor_versioned"));
  if (versioned == nullptr) throw nb::python_error();
  if (versioned->major != dlpack::kMajorVersion)
    throw_error(PyExc_TypeError, "an array ignored the request for DLPack 1; update devbin");
  array.is_read_only = (versioned->flags & dlpack::kReadOnlyFlag) != 0;
  read_tensor(array, versioned->tensor);
}

void read_through_python(Argument& array) {
  const nb::object described = interop("describe")(array.object);
  const nb::object memory = described[0];
  const nb::object stream = described[1];
  if (!stream.is_none()) array.stream = reinterpret_cast<void*>(nb::cast<uintptr_t>(stream));
  if (!nb::isinstance<nb::tuple>(memory)) {
    array.capsule = memory;
    return read_capsule(array);
  }
  array.address = reinterpret_cast<void*>(nb::cast<uintptr_t>(memory.attr("address")));
  array.element = {ElementType::Code{nb::cast<uint8_t>(memory.attr("code"))},
                   nb::cast<uint16_t>(memory.attr("bits"))};
  array.is_read_only = nb::cast<bool>(memory.attr("read_only"));
  set_location(array, nb::cast<int32_t>(memory.attr("device_type")),
               nb::cast<int32_t>(memory.attr("device_index")));
}

}  // namespace

nb::object interop(const char* function) {
  static constinit PyObject* module = nullptr;
  if (module == nullptr) module = nb::module_::import_("devbin._interop").release().ptr();
  return nb::getattr(module, function);
}

bool HostView::open(nb::handle object) {
  if (is_open()) return true;
  if (PyObject_GetBuffer(object.ptr(), &view_, PyBUF_RECORDS_RO) == 0) {
    element_ = element_type_of_format(view_.format, static_cast<size_t>(view_.itemsize));
    return true;
  }
  PyErr_Clear();
  // NumPy has no format for types such as bfloat16.
  if (PyObject_GetBuffer(object.ptr(), &view_, PyBUF_STRIDED_RO) == 0) return true;
  PyErr_Clear();
  view_.obj = nullptr;
  return false;
}

bool Argument::read_host_array() {
  if (!view.open(object)) return false;
  address = view.data();
  element = view.element();
  is_read_only = view.is_read_only();
  return true;
}

void Argument::read(nb::handle value) {
  object = value;
  if (PyLong_CheckExact(value.ptr()) || PyFloat_CheckExact(value.ptr()) || value.is_none()) return;
  const KnownType known = known_type_of(value);
  if (known.protocol == Protocol::kValue) return;
  is_array = true;
  if (known.exchange != nullptr) {
    dlpack::Tensor tensor;
    if (known.exchange->borrow_tensor(value.ptr(), &tensor) != 0) throw nb::python_error();
    exchange = known.exchange;
    read_tensor(*this, tensor);
  } else if (known.protocol == Protocol::kDevbinBuffer) {
    const Buffer& buffer = nb::cast<const Buffer&>(value);
    address = buffer.address;
    element = buffer.element;
    location = buffer.device.location;
  } else if (known.protocol == Protocol::kOther || !read_host_array() ||
             element.code == ElementType::kAny) {
    read_through_python(*this);
  }
}

bool Argument::is_reachable_from(Location device) const {
  if (location.index != Location::kAnyIndex) return location == device;
  if (is_pinned) return device.backend == location.backend || device.backend == Location::kHost;
  // ROCm libraries use the CUDA array interface too.
  return device.backend == Location::kCuda || device.backend == Location::kHip;
}

}  // namespace devbin::python
