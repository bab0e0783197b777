#include "runtime/module.h"

#include <algorithm>
#include <vector>

#include "runtime/boundary.h"
#include "runtime/name_lookup.h"
#include "runtime/open_pack.h"
#include "runtime/process_state.h"

namespace devbin {
namespace {

using ModuleMap = std::map<std::pair<const devbin_device*, ModuleName>, devbin_module>;

struct ModuleCache {
  std::map<const OpenPack*, ModuleMap> by_pack;
  std::vector<std::unique_ptr<ModuleMap>> abandoned;  ///< From packs closed during exit.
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
  module.kernel_table = KernelTable(payload.kernel_table, pack.toc().version());
  module.image = module.device->context->load(payload.image);
  if (module.image->borrows_bytes()) module.image_storage = payload.storage;
  // Callers read the info without the lock, so reloading the same image must not write it.
  if (module.entry_index != entry.index) module.info = image_info_of(entry);
  module.attributes = entry.attributes;
  module.entry_index = entry.index;
}

enum class ModuleHold : uint8_t { kPin, kCount };

devbin_module& load_module(devbin_device& device, const OpenPack& pack, const ModuleName& name,
                           ModuleHold hold = ModuleHold::kPin) {
  live_context(device);
  devbin_module& module = cached_module(device, pack, name);
  const ForkSafeLock lock(module.mutex);
  if (!module.image) {
    use_best_image(pack, name, device.description.model,
                   [&](const TocEntry& entry) { load_entry(module, pack, entry); });
  }
  if (hold == ModuleHold::kCount) ++module.references;
  if (hold == ModuleHold::kPin) module.is_pinned = true;
  return module;
}

// `index` is in the kernel table. The module must be loaded, and its mutex held.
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

// The module's mutex must be held.
void release_image(devbin_module& module) {
  module.is_pinned = false;
  for (auto& [key, kernel] : module.kernels) kernel.unload();
  module.image.reset();
  module.image_storage.reset();
  module.kernel_table = {};
}

void unload_module(devbin_module& module) {
  if (process_is_exiting()) return;
  const ForkSafeLock lock(module.mutex);
  release_image(module);
}

// The module's mutex must be held.
void require_loaded(const devbin_module& module) {
  if (!module.image) {
    fail(Fault::kUsage, "module '", module.name.text(), "' was unloaded; load it again");
  }
  live_context(*module.device);
}

devbin_kernel& kernel_named(devbin_module& module, std::string_view name) {
  const ForkSafeLock lock(module.mutex);
  require_loaded(module);
  return load_kernel(
      module, find_kernel(module.kernel_table, name, module.name.text(), module.info.target));
}

void preload_kernels(devbin_module& module) {
  const ForkSafeLock lock(module.mutex);
  if (!module.image || !module.image->loads_lazily()) return;
  for (size_t index = 0; index < module.kernel_table.size(); ++index) load_kernel(module, index);
}

}  // namespace

devbin_image_info image_info_of(const TocEntry& entry) {
  return {entry.module.data(), entry.variant.data(), entry.target.data(), entry.format.data(),
          entry.size};
}

devbin_kernel& load_named_kernel(devbin_device& device, devbin_pack& pack, const char* module,
                                 std::string_view kernel) {
  const OpenPack& open = OpenPack::of(pack);
  devbin_module& loaded = load_module(device, open, open.parse_name(module));
  devbin_kernel& found = kernel_named(loaded, kernel);
  const ForkSafeLock lock(loaded.mutex);
  found.is_pinned = loaded.is_pinned;
  return found;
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
  // Remove the key even during exit, as the next pack may be allocated at the same address.
  modules->swap(cache.by_pack[&pack]);
  cache.by_pack.erase(&pack);
  if (process_is_exiting()) cache.abandoned.push_back(std::move(modules));
}

}  // namespace devbin

using namespace devbin;

devbin_status devbin_module_load(devbin_device* device, devbin_pack* pack, const char* module,
                                 devbin_module** loaded) {
  return guarded([&] {
    devbin_module*& found = cleared(loaded, "loaded");
    const OpenPack& open = OpenPack::of(non_null(pack, "pack"));
    found = &load_module(non_null(device, "device"), open, open.parse_name(module));
  });
}

devbin_status devbin_module_acquire(devbin_device* device, devbin_pack* pack, const char* module,
                                    devbin_module** acquired) {
  return guarded([&] {
    devbin_module*& found = cleared(acquired, "acquired");
    const OpenPack& open = OpenPack::of(non_null(pack, "pack"));
    found =
        &load_module(non_null(device, "device"), open, open.parse_name(module), ModuleHold::kCount);
  });
}

void devbin_module_release(devbin_module* module) {
  if (module == nullptr || process_is_exiting()) return;
  guarded([&] {
    const ForkSafeLock lock(module->mutex);
    if (module->references == 0) return;
    --module->references;
    if (module->references == 0 && !module->is_pinned) release_image(*module);
  });
}

devbin_status devbin_pack_preload(devbin_device* device, devbin_pack* pack) {
  return guarded([&] {
    const OpenPack& open = OpenPack::of(non_null(pack, "pack"));
    for (const ModuleName& name : open.modules()) {
      try {
        preload_kernels(load_module(non_null(device, "device"), open, name));
      } catch (const Failure& failure) {
        if (failure.fault() != Fault::kNoMatch) throw;
      }
    }
  });
}

void devbin_module_unload(devbin_module* module) {
  if (module != nullptr) guarded([&] { unload_module(*module); });
}

const devbin_image_info* devbin_module_get_info(const devbin_module* module) {
  return module != nullptr ? &module->info : nullptr;
}

const char* devbin_module_attribute(const devbin_module* module, const char* key) {
  if (module == nullptr || key == nullptr) return nullptr;
  const ForkSafeLock lock(module->mutex);
  for (const auto& [name, value] : module->attributes) {
    if (name == key) return value.data();
  }
  return nullptr;
}

void* devbin_module_native(const devbin_module* module) {
  if (module == nullptr) return nullptr;
  const ForkSafeLock lock(module->mutex);
  return module->image ? module->image->native() : nullptr;
}

devbin_status devbin_module_global(devbin_module* module, const char* name, void** pointer,
                                   size_t* size) {
  return guarded([&] {
    void*& address = cleared(pointer, "pointer");
    const ForkSafeLock lock(non_null(module, "module").mutex);
    require_loaded(*module);
    std::string_view bare = &non_null(name, "name");
    bare.remove_prefix(bare.starts_with("::") ? 2 : 0);
    // The driver is not asked for what cannot be a symbol: compute-sanitizer reports failed calls.
    std::optional<GlobalVariable> global;
    if (bare.find_first_of(":<") == bare.npos) global = module->image->global(std::string(bare));
    if (!global) {
      const std::string symbol =
          find_variable_symbol(module->kernel_table, name, module->name.text());
      if (!symbol.empty()) global = module->image->global(symbol);
    }
    if (!global) {
      fail(Fault::kNotFound, "module '", module->name.text(), "' has no global '", name,
           "'; check the name, and declare the variable DEVBIN_GLOBAL");
    }
    address = global->address;
    if (size != nullptr) *size = global->size;
  });
}

devbin_status devbin_module_kernel(devbin_module* module, const char* name,
                                   devbin_kernel** kernel) {
  return guarded([&] {
    devbin_kernel*& found = cleared(kernel, "kernel");
    found = &kernel_named(non_null(module, "module"), &non_null(name, "name"));
  });
}

devbin_status devbin_module_kernel_count(devbin_module* module, size_t* count) {
  return guarded([&] {
    size_t& counted = cleared(count, "count");
    const ForkSafeLock lock(non_null(module, "module").mutex);
    require_loaded(*module);
    counted = module->kernel_table.size();
  });
}

devbin_status devbin_module_kernel_at(devbin_module* module, size_t index, devbin_kernel** kernel) {
  return guarded([&] {
    devbin_kernel*& found = cleared(kernel, "kernel");
    const ForkSafeLock lock(non_null(module, "module").mutex);
    require_loaded(*module);
    if (index >= module->kernel_table.size()) {
      fail(Fault::kUsage, "there is no kernel ", index, " in a module of ",
           module->kernel_table.size());
    }
    found = &load_kernel(*module, index);
  });
}

const devbin_kernel_info* devbin_kernel_get_info(const devbin_kernel* kernel) {
  return kernel != nullptr ? kernel->public_info.get() : nullptr;
}
