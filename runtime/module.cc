#include "runtime/module.h"

#include <vector>

#include "runtime/choice.h"
#include "runtime/fork_guard.h"
#include "runtime/process_exit.h"

namespace devbin {
namespace {

using ModuleMap = std::map<std::pair<const devbin_device*, ModuleName>, devbin_module>;

struct ModuleCache {
  std::map<const OpenPack*, ModuleMap> by_pack;
  std::vector<std::unique_ptr<ModuleMap>> abandoned;  ///< Of packs that were closed during exit.
};

constinit std::mutex module_cache_mutex;

// Needs module_cache_mutex. Never destroyed, so that no driver is called at exit.
ModuleCache& module_cache() {
  static auto* const cache = new ModuleCache;
  return *cache;
}

devbin_module& cached_module(devbin_device& device, const OpenPack& pack, const ModuleName& name) {
  const ForkSafeLock lock(module_cache_mutex);
  const auto [found, is_new] = module_cache().by_pack[&pack].try_emplace({&device, name});
  devbin_module& module = found->second;
  if (is_new) {
    module.device = &device;
    module.name = name;
  }
  return module;
}

void load_entry(devbin_module& module, const OpenPack& pack, const TocEntry& entry) {
  const Payload payload = pack.payload(entry);
  module.kernel_table = KernelTable(payload.kernel_table);
  module.image = module.device->context->load(payload.image);
  if (module.image->borrows_bytes()) module.image_storage = payload.storage;
  // Callers read the info without the lock, so reloading the same image must not write it.
  if (module.entry_index != entry.index) module.info = image_info_of(entry);
  module.entry_index = entry.index;
}

}  // namespace

devbin_image_info image_info_of(const TocEntry& entry) {
  return {entry.module.data(), entry.variant.data(), entry.target.data(), entry.format.data(),
          entry.size};
}

devbin_module& load_module(devbin_device& device, const OpenPack& pack, const ModuleName& name) {
  live_context(device);
  devbin_module& module = cached_module(device, pack, name);
  const ForkSafeLock lock(module.mutex);
  if (!module.image) {
    use_best_image(pack, name, device.description.model,
                   [&](const TocEntry& entry) { load_entry(module, pack, entry); });
  }
  return module;
}

devbin_kernel& load_kernel(devbin_module& module, size_t index) {
  const std::pair key(*module.entry_index, index);
  const auto known = module.kernels.find(key);
  if (known == module.kernels.end()) {
    return module.kernels
        .try_emplace(key, module.kernel_table.kernel(index), *module.image, *module.device)
        .first->second;
  }
  devbin_kernel& kernel = known->second;
  if (kernel.loaded == nullptr) kernel.loaded = module.image->kernel(kernel.info).release();
  return kernel;
}

void unload_module(devbin_module& module) {
  if (process_is_exiting()) return;
  const ForkSafeLock lock(module.mutex);
  for (auto& [key, kernel] : module.kernels) kernel.unload();
  module.image.reset();
  module.image_storage.reset();
  module.kernel_table = {};
}

void unload_modules_of(const OpenPack& pack) {
  std::vector<devbin_module*> modules;
  {
    const ForkSafeLock lock(module_cache_mutex);
    for (auto& [key, module] : module_cache().by_pack[&pack]) modules.push_back(&module);
  }
  for (devbin_module* module : modules) unload_module(*module);
}

void destroy_modules_of(const OpenPack& pack) {
  const ForkGuard guard;
  auto modules = std::make_unique<ModuleMap>();  // Destroyed after the lock is released.
  const ForkSafeLock lock(module_cache_mutex);
  ModuleCache& cache = module_cache();
  // Even during exit the key must go, as the next pack may be allocated at the same address.
  modules->swap(cache.by_pack[&pack]);
  cache.by_pack.erase(&pack);
  if (process_is_exiting()) cache.abandoned.push_back(std::move(modules));
}

}  // namespace devbin
