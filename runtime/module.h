// A module on a device, and the cache that loads each one once.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "runtime/device.h"
#include "runtime/kernel.h"
#include "runtime/open_pack.h"

/// The handle lives as long as its pack, and so do its kernels' handles. Unloading releases only
/// what the driver holds, so a thread that races with an unload never has a dangling pointer.
///
/// Members are destroyed last to first: kernels, then the image, then the bytes it may borrow.
struct devbin_module {
  devbin_device* device = nullptr;
  devbin::ModuleName name;

  /// Guards the rest. Each module has its own, so a long JIT delays no other module.
  mutable std::mutex mutex;
  std::optional<uint64_t> entry_index;  ///< Of the image that was loaded last.
  devbin_image_info info{};
  devbin::KernelTable kernel_table;
  std::shared_ptr<const void> image_storage;
  std::unique_ptr<devbin::LoadedImage> image;  ///< Null while the module is not loaded.
  /// By TOC entry and index in its kernel table: a reload may choose another image.
  std::map<std::pair<uint64_t, size_t>, devbin_kernel> kernels;
};

namespace devbin {

/// Points into the pack.
devbin_image_info image_info_of(const TocEntry& entry);

devbin_module& load_module(devbin_device& device, const OpenPack& pack, const ModuleName& name);
/// `index` is in the kernel table. The module must be loaded, and its mutex held.
devbin_kernel& load_kernel(devbin_module& module, size_t index);

void unload_module(devbin_module& module);
/// For a pack that stays usable.
void unload_modules_of(const OpenPack& pack);
/// For a pack that is about to be freed: also frees the handles.
void destroy_modules_of(const OpenPack& pack);

}  // namespace devbin
