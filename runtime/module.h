// A module on a device, and the cache that loads each one once.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "runtime/device.h"
#include "runtime/kernel_info.h"
#include "runtime/launch_defaults.h"
#include "runtime/open_pack.h"

/// A kernel that is ready to launch.
struct devbin_kernel {
  devbin_kernel(devbin::KernelInfo described, devbin::LoadedImage& image, devbin_device& device);
  ~devbin_kernel() { unload(); }
  void unload() {
    is_pinned = false;
    delete loaded.exchange(nullptr);
    scratch.free(device);
  }

  devbin_device& device;
  const devbin::KernelInfo info;
  const devbin::PublicKernelInfo public_info{info};
  /// Owned. Null from an unload of the module until the kernel is looked up again.
  std::atomic<devbin::LoadedKernel*> loaded;
  const devbin::LaunchLimits limits;
  const bool has_launch_rules = info.has_launch_rules();
  devbin::ScratchBuffers scratch;
  /// A launcher has loaded its module, which no release of a counted reference then unloads.
  std::atomic<bool> is_pinned = false;
};

/// The handle lives as long as its pack, and so do its kernels' handles. Unloading releases only
/// what the driver holds, so a thread that races with an unload never has a dangling pointer.
///
/// Members are destroyed last to first: kernels, then the image, then the bytes it may borrow.
struct devbin_module {
  devbin_device* device = nullptr;
  devbin::ModuleName name;

  /// Guards the rest. Each module has its own, so a long JIT delays no other module.
  mutable std::mutex mutex;
  std::optional<uint64_t> entry_index;  ///< The TOC entry that was loaded last.
  devbin_image_info info{};
  std::vector<std::pair<std::string_view, std::string_view>> attributes;
  size_t references = 0;   ///< From devbin_module_acquire().
  bool is_pinned = false;  ///< It was also loaded by a call that has no release.
  devbin::KernelTable kernel_table;
  std::shared_ptr<const void> image_storage;
  std::unique_ptr<devbin::LoadedImage> image;  ///< Null while the module is not loaded.
  /// By TOC entry and index in its kernel table: a reload may choose another image.
  std::map<std::pair<uint64_t, size_t>, devbin_kernel> kernels;
};

namespace devbin {

/// Points into the pack.
devbin_image_info image_info_of(const TocEntry& entry);

/// Loads the module if necessary, and keeps it loaded.
devbin_kernel& load_named_kernel(devbin_device& device, devbin_pack& pack, const char* module,
                                 std::string_view kernel);

/// Unloads the modules of a pack that stays usable.
void unload_modules_of(const OpenPack& pack);
/// Unloads the modules of a pack that is about to be freed, and frees their handles.
void destroy_modules_of(const OpenPack& pack);

}  // namespace devbin
