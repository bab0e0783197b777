// A module on a device, and the cache that loads each one once.
#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "runtime/device.h"
#include "runtime/kernel.h"
#include "runtime/open_pack.h"

/// Members die from the last to the first: kernels, then the image, then the bytes it may borrow.
struct devbin_module {
  devbin_device* device = nullptr;
  const devbin::OpenPack* pack = nullptr;
  devbin::ModuleName name;
  devbin_image_info info{};
  devbin::KernelTable kernel_table;
  std::shared_ptr<const void> image_storage;
  std::unique_ptr<devbin::LoadedImage> image;
  std::mutex kernels_mutex;
  std::map<size_t, devbin_kernel> kernels;  ///< By their indices in the table.
};

namespace devbin {

/// Points into the pack.
devbin_image_info image_info_of(const TocEntry& entry);

devbin_module& load_module(devbin_device& device, const OpenPack& pack, const ModuleName& name);
void unload_module(const devbin_module& module);
void unload_modules_of(const OpenPack& pack);

}  // namespace devbin
