#include "runtime/module.h"

#include <tuple>

#include "runtime/choice.h"
#include "runtime/process_exit.h"

namespace devbin {
namespace {

// Each has a lock of its own, so that a long JIT holds up only those who want the same module.
struct ModuleSlot {
  std::mutex mutex;
  std::unique_ptr<devbin_module> module;
};

using ModuleKey = std::tuple<const OpenPack*, const devbin_device*, ModuleName>;

struct ModuleCache {
  std::mutex mutex;
  std::map<ModuleKey, std::shared_ptr<ModuleSlot>> slots;
};

// Never destroyed, so that no driver is called at exit.
ModuleCache& module_cache() {
  static auto* const cache = new ModuleCache;
  return *cache;
}

std::shared_ptr<ModuleSlot> module_slot(const ModuleKey& key) {
  ModuleCache& cache = module_cache();
  const std::scoped_lock lock(cache.mutex);
  std::shared_ptr<ModuleSlot>& slot = cache.slots[key];
  if (!slot) slot = std::make_shared<ModuleSlot>();
  return slot;
}

std::unique_ptr<devbin_module> load_best_image(devbin_device& device, const OpenPack& pack,
                                               const ModuleName& name) {
  auto module = std::make_unique<devbin_module>();
  module->device = &device;
  module->pack = &pack;
  module->name = name;
  use_best_image(pack, name, device.description.model, [&](const TocEntry& entry) {
    const Payload payload = pack.payload(entry);
    module->kernel_table = KernelTable(payload.kernel_table);
    module->image = device.context->load(payload.image);
    if (module->image->borrows_bytes()) module->image_storage = payload.storage;
    module->info = image_info_of(entry);
  });
  return module;
}

// The slots from `first` on whose keys pass `wanted`. They unload once the cache's lock is free.
template <typename Wanted>
void unload_slots(const ModuleKey& first, const Wanted& wanted) {
  if (process_is_exiting()) return;
  std::vector<std::shared_ptr<ModuleSlot>> removed;
  ModuleCache& cache = module_cache();
  const std::scoped_lock lock(cache.mutex);
  for (auto slot = cache.slots.lower_bound(first);
       slot != cache.slots.end() && wanted(slot->first);) {
    removed.push_back(std::move(slot->second));
    slot = cache.slots.erase(slot);
  }
}

}  // namespace

devbin_image_info image_info_of(const TocEntry& entry) {
  return {entry.module.data(), entry.variant.data(), entry.target.data(), entry.format.data(),
          entry.size};
}

devbin_module& load_module(devbin_device& device, const OpenPack& pack, const ModuleName& name) {
  live_context(device);
  const std::shared_ptr<ModuleSlot> slot = module_slot({&pack, &device, name});
  const std::scoped_lock lock(slot->mutex);
  if (!slot->module) slot->module = load_best_image(device, pack, name);
  return *slot->module;
}

void unload_module(const devbin_module& module) {
  const ModuleKey key{module.pack, module.device, module.name};
  unload_slots(key, [&](const ModuleKey& other) { return other == key; });
}

void unload_modules_of(const OpenPack& pack) {
  unload_slots({&pack, nullptr, {}},
               [&](const ModuleKey& key) { return std::get<0>(key) == &pack; });
}

}  // namespace devbin
