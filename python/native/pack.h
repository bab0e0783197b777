// Packs, and the modules and kernels that are loaded from them.
#pragma once

#include <memory>
#include <vector>

#include "python/native/device.h"

namespace devbin::python {

/// Modules, kernels and global variables share it, so it closes after the last of them.
struct OpenedPack {
  OpenedPack() = default;
  OpenedPack(const OpenedPack&) = delete;
  OpenedPack& operator=(const OpenedPack&) = delete;
  ~OpenedPack() {
    if (!is_on_gpu) devbin_pack_close(handle);
  }

  devbin_pack* handle = nullptr;
  /// Then it never closes: a running kernel or a captured graph may still need its code.
  bool is_on_gpu = false;
};

struct LoadedKernel {
  std::shared_ptr<OpenedPack> pack;
  Device device;
  devbin_kernel* handle;
  std::vector<Parameter> parameters;
  nb::object attributes;  ///< What a grid function gets.

  const devbin_kernel_info& info() const { return *devbin_kernel_get_info(handle); }
};

void bind_packs(nb::module_& module);

}  // namespace devbin::python
