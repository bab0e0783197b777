#include "runtime/module.h"

#include <algorithm>
#include <vector>

#include "runtime/boundary.h"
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
  module.entry_index = entry.index;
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

void unload_module(devbin_module& module) {
  if (process_is_exiting()) return;
  const ForkSafeLock lock(module.mutex);
  for (auto& [key, kernel] : module.kernels) kernel.unload();
  module.image.reset();
  module.image_storage.reset();
  module.kernel_table = {};
}

size_t index_of_kernel(const devbin_module& module, std::string_view name) {
  if (const std::optional<size_t> index = module.kernel_table.find(name)) return *index;

  std::vector<std::string> names(module.kernel_table.size());
  for (size_t index = 0; index < names.size(); ++index)
    names[index] = module.kernel_table.name(index);
  std::string hint = suggest_closest(name, names);
  const auto mangled = std::ranges::find_if(names, [&](const std::string& other) {
    return other.starts_with("_Z") && other.find(concat(name.size(), name)) != std::string::npos;
  });
  if (mangled != names.end()) hint = concat("; use '", *mangled, "', or declare it extern \"C\"");
  fail(Fault::kNotFound, "module '", module.name.text(), "' has no kernel '", name, "' for ",
       module.info.target, hint.empty() ? "; 'devbin inspect' lists its kernels" : hint);
}

// The module's mutex must be held.
void require_loaded(const devbin_module& module) {
  if (!module.image) {
    fail(Fault::kUsage, "module '", module.name.text(), "' was unloaded; load it again");
  }
  live_context(*module.device);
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
    const std::optional<GlobalVariable> global = module->image->global(&non_null(name, "name"));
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
    const ForkSafeLock lock(non_null(module, "module").mutex);
    require_loaded(*module);
    found = &load_kernel(*module, index_of_kernel(*module, &non_null(name, "name")));
  });
}
