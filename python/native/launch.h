// One launch: from a vectorcall's arguments to devbin_launch_ex.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "python/native/pack.h"

namespace devbin::python {

/// A kernel on each of the devices that it has been launched on.
class Launcher {
 public:
  /// `source` is a `KernelSource` of _kernels.py.
  explicit Launcher(nb::handle source);

  /// The keywords' values follow `arguments` in memory. `keywords` may be null.
  /// A launch that loads nothing and has only common argument types allocates nothing.
  void launch(std::span<PyObject* const> arguments, PyObject* keywords);
  nb::handle source() const { return source_; }

 private:
  const LoadedKernel& kernel_on(std::optional<Location> location);

  nb::object source_;
  bool has_fixed_device_;
  std::vector<nb::object> owners_;
  std::vector<const LoadedKernel*> loaded_;
};

}  // namespace devbin::python
