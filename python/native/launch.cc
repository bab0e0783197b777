#include "python/native/launch.h"

#include <nanobind/stl/string.h>

#include <algorithm>
#include <array>
#include <memory_resource>

#include "python/native/conversion.h"

namespace devbin::python {
namespace {

enum Keyword : uint8_t { kGrid, kBlock, kSharedBytes, kStream, kCluster, kCooperative, kDependent };
constexpr std::array kKeywordNames = {"grid",    "block",       "shared_bytes", "stream",
                                      "cluster", "cooperative", "dependent"};
/// Null for a keyword that is absent or None.
using Keywords = std::array<nb::handle, kKeywordNames.size()>;

size_t keyword_index(PyObject* name) {
  // Names in source code are interned, so their addresses are usually enough.
  static const auto interned = [] {
    std::array<PyObject*, kKeywordNames.size()> names{};
    std::ranges::transform(kKeywordNames, names.begin(), PyUnicode_InternFromString);
    return names;
  }();
  for (size_t i = 0; i < interned.size(); ++i) {
    if (interned[i] == name) return i;
  }
  for (size_t i = 0; i < interned.size(); ++i) {
    if (PyUnicode_CompareWithASCIIString(name, kKeywordNames[i]) == 0) return i;
  }
  throw_error(PyExc_TypeError,
              std::string("unknown keyword ") + nb::repr(name).c_str() +
                  "; pass the kernel's arguments by position, and then grid, "
                  "block, shared_bytes, stream, cluster, cooperative or dependent");
}

Keywords read_keywords(PyObject* names, PyObject* const* values) {
  Keywords keywords;
  const Py_ssize_t count = names != nullptr ? PyTuple_Size(names) : 0;
  for (Py_ssize_t i = 0; i < count; ++i) {
    const size_t index = keyword_index(PyTuple_GetItem(names, i));
    if (values[i] != Py_None) keywords[index] = values[i];
  }
  if (!keywords[kGrid].is_valid())
    throw_error(PyExc_TypeError, "the launch has no grid; pass grid=, the number of blocks");
  return keywords;
}

uint32_t read_count(nb::handle value, Keyword keyword, int64_t minimum) {
  int overflow = 0;
  const int64_t count = PyLong_AsLongLongAndOverflow(value.ptr(), &overflow);
  if (count >= minimum && count <= UINT32_MAX) return static_cast<uint32_t>(count);
  PyObject* error = PyErr_Occurred() != nullptr ? PyExc_TypeError : PyExc_ValueError;
  PyErr_Clear();
  throw_error(error, std::string(kKeywordNames[keyword]) + " has the size " +
                         nb::repr(value).c_str() + "; use an integer from " +
                         std::to_string(minimum) + " to " + std::to_string(UINT32_MAX));
}

void read_extents(nb::handle value, Keyword keyword, std::span<uint32_t, 3> extents) {
  const int64_t minimum = keyword == kGrid ? 0 : 1;
  std::ranges::fill(extents, 1);
  if (!PyTuple_Check(value.ptr()) && !PyList_Check(value.ptr())) {
    extents[0] = read_count(value, keyword, minimum);
    return;
  }
  const size_t count = nb::len(value);
  if (count < 1 || count > extents.size()) {
    throw_error(PyExc_ValueError, std::string(kKeywordNames[keyword]) + " has " +
                                      std::to_string(count) + " dimensions; give 1 to 3");
  }
  for (size_t d = 0; d < count; ++d)
    extents[d] = read_count(nb::object(value[d]), keyword, minimum);
}

/// A block of zeros asks the runtime for the pack's launch defaults.
devbin_launch_config read_config(const Keywords& keywords, const LoadedKernel& kernel) {
  devbin_launch_config config{};
  nb::object grid = nb::borrow(keywords[kGrid]);
  if (PyCallable_Check(grid.ptr()) != 0) grid = grid(kernel.attributes);
  read_extents(grid, kGrid, config.grid);
  if (keywords[kBlock].is_valid()) read_extents(keywords[kBlock], kBlock, config.block);
  if (keywords[kSharedBytes].is_valid())
    config.shared_bytes = read_count(keywords[kSharedBytes], kSharedBytes, 0);
  return config;
}

/// Returns how many there are.
size_t read_attributes(const Keywords& keywords, std::span<devbin_launch_attribute, 3> attributes) {
  size_t count = 0;
  if (keywords[kCluster].is_valid()) {
    attributes[count].id = DEVBIN_LAUNCH_CLUSTER;
    read_extents(keywords[kCluster], kCluster, attributes[count++].value);
  }
  const auto is_set = [&](Keyword keyword) {
    return keywords[keyword].is_valid() && static_cast<bool>(nb::bool_(keywords[keyword]));
  };
  if (is_set(kCooperative)) attributes[count++] = {DEVBIN_LAUNCH_COOPERATIVE, {1}};
  if (is_set(kDependent)) attributes[count++] = {DEVBIN_LAUNCH_DEPENDENT, {1}};
  return count;
}

struct Slot {
  Slot() {}  // NOLINT(modernize-use-equals-default): a vector would then zero all of it first.

  Argument argument;
  uint64_t storage = 0;
};

/// A GPU array decides, since a host array may also be the bytes of a struct. Empty if nothing
/// does.
std::optional<Location> choose_location(std::span<const Slot> slots, nb::handle stream) {
  std::optional<Location> chosen;
  for (const Slot& slot : slots) {
    if (!slot.argument.is_array) continue;
    const Location location = slot.argument.is_pinned ? Location{} : slot.argument.location;
    const bool is_gpu = location.backend != Location::kHost;
    if (is_gpu && location.index != Location::kAnyIndex) return location;
    if (is_gpu || !chosen) chosen = location;
  }
  if (stream.is_valid() && nb::isinstance<Stream>(stream))
    return nb::cast<const Stream&>(stream).device.location;
  return chosen;
}

void* read_stream(nb::handle stream, Location device) {
  if (!nb::isinstance<Stream>(stream))
    return reinterpret_cast<void*>(
        nb::cast<uintptr_t>(interop("stream_handle")(stream, device.name())));
  const Stream& own = nb::cast<const Stream&>(stream);
  if (own.device.location != device) {
    throw_error(PyExc_ValueError, "the stream is on " + own.device.location.name() +
                                      "; pass one on the kernel's device, " + device.name());
  }
  return own.handle.get();
}

/// The stream that is current in the arrays' frameworks, else the default one.
void* current_stream(std::span<const Slot> slots, Location device) {
  std::optional<void*> chosen;
  const dlpack::ExchangeApi* asked = nullptr;
  for (const Slot& slot : slots) {
    const Argument& array = slot.argument;
    if (array.location.backend == Location::kHost || array.is_pinned) continue;
    std::optional<void*> stream = array.stream;
    if (array.exchange != nullptr && array.exchange != asked) {
      asked = array.exchange;
      const int32_t type = device.backend == Location::kHip ? dlpack::kRocm : dlpack::kCuda;
      if (asked->current_stream(type, device.index, &stream.emplace()) != 0)
        throw nb::python_error();
    }
    if (chosen && stream && chosen != stream) {
      throw_error(PyExc_ValueError,
                  "the arrays' frameworks have different current streams; make one stream current "
                  "in both, or order the streams yourself and pass stream=");
    }
    if (stream) chosen = stream;
  }
  return chosen.value_or(nullptr);
}

/// Asks DLPack producers that have no current stream to finish their work before `stream` starts.
void order_producers(std::span<const Slot> slots, void* stream) {
  for (const Slot& slot : slots) {
    const Argument& array = slot.argument;
    if (array.capsule.is_valid() && !array.stream && array.location.index != Location::kAnyIndex &&
        array.location.backend != Location::kHost) {
      array.object.attr("__dlpack__")(nb::arg("stream") = reinterpret_cast<uintptr_t>(stream));
    }
  }
}

[[noreturn, gnu::cold]] void reject_count(const LoadedKernel& kernel, size_t count) {
  const devbin_kernel_info& info = kernel.info();
  std::string list;
  for (size_t i = 0; i < info.param_count; ++i) {
    const devbin_param_info& parameter = *info.params[i];
    list += i > 0 ? ", " : "";
    list += *parameter.type != 0 ? parameter.type : std::to_string(parameter.size) + " bytes";
    if (*parameter.name != 0) list += std::string(" ") + parameter.name;
  }
  throw_error(PyExc_TypeError, std::string("kernel '") + info.name + "' takes " +
                                   std::to_string(info.param_count) + " arguments (" + list +
                                   "), not " + std::to_string(count));
}

}  // namespace

Launcher::Launcher(nb::handle source)
    : source_(nb::borrow(source)), has_fixed_device_(nb::cast<bool>(source.attr("is_loaded"))) {}

const LoadedKernel& Launcher::kernel_on(std::optional<Location> location) {
  if (has_fixed_device_ && !loaded_.empty()) return *loaded_.front();
  if (!has_fixed_device_ && !location) {
    location = Device(nullptr).location;
  } else if (!has_fixed_device_ && location->index == Location::kAnyIndex) {
    size_t count = 0;
    location = Device(devbin_device_count("cuda", &count) == DEVBIN_OK ? "cuda" : "hip").location;
  }
  for (const LoadedKernel* kernel : loaded_) {
    if (kernel->device.location == location) return *kernel;
  }
  // Two threads may both get here. The runtime loads the module once, and either entry works.
  const nb::object kernel = source_.attr("load")(location.value_or(Location{}).name());
  owners_.push_back(kernel);
  return *loaded_.emplace_back(&nb::cast<const LoadedKernel&>(kernel));
}

void Launcher::launch(std::span<PyObject* const> arguments, PyObject* keyword_names) {
  const size_t count = arguments.size();
  const Keywords keywords = read_keywords(keyword_names, arguments.data() + count);

  constexpr size_t kArgumentsOnStack = 48;
  alignas(Slot) std::array<std::byte, kArgumentsOnStack * (sizeof(Slot) + sizeof(void*))> stack;
  std::pmr::monotonic_buffer_resource memory(stack.data(), stack.size());
  std::pmr::vector<Slot> slots(count, &memory);
  std::pmr::vector<const void*> values(count, &memory);
  for (size_t i = 0; i < count; ++i) slots[i].argument.read(arguments[i]);

  const LoadedKernel& kernel = kernel_on(choose_location(slots, keywords[kStream]));
  if (count != kernel.parameters.size()) reject_count(kernel, count);
  for (size_t i = 0; i < count; ++i)
    values[i] = convert_argument(kernel, i, slots[i].argument, slots[i].storage);

  const Location device = kernel.device.location;
  devbin_launch_config config = read_config(keywords, kernel);
  std::array<devbin_launch_attribute, 3> attributes{};
  const size_t attribute_count = read_attributes(keywords, attributes);
  config.stream = keywords[kStream].is_valid() ? read_stream(keywords[kStream], device)
                                               : current_stream(slots, device);
  if (config.stream != nullptr) order_producers(slots, config.stream);

  const auto start = [&] {
    return devbin_launch_ex(kernel.handle, &config, attributes.data(), attribute_count,
                            values.data(), nullptr, count);
  };
  // A launch on the host runs the kernel. One on a GPU is too short to give the GIL away.
  if (device.backend == Location::kHost) return check_without_gil(start);
  check(start());
}

}  // namespace devbin::python
