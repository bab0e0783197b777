// Devices, and the memory and streams that belong to them.
#pragma once

#include <memory>
#include <string>

#include "python/native/errors.h"
#include "python/native/types.h"

namespace devbin::python {

/// Where memory is, or where a kernel runs.
struct Location {
  enum Backend : uint8_t { kHost, kCuda, kHip, kHsa };
  /// Memory that names no device of its backend: pinned memory, or a CUDA array interface.
  static constexpr int kAnyIndex = -1;

  Backend backend = kHost;
  int index = 0;

  bool operator==(const Location&) const = default;
  /// As devbin_device_get takes it.
  std::string name() const;
};

struct Device {
  /// A null name means the best device.
  explicit Device(const char* name);

  devbin_device* handle = nullptr;
  Location location;
};

struct Buffer {
  Device device;
  void* address;
  size_t size;
  ElementType element;
  std::shared_ptr<void> owner;  ///< The allocation, or the pack that holds a global variable.
};

struct Stream {
  Device device;
  std::shared_ptr<void> handle;
};

void bind_devices(nb::module_& module);

}  // namespace devbin::python
