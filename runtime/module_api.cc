// The C API for modules, and for finding what is in them.
#include <algorithm>

#include "runtime/boundary.h"
#include "runtime/fork_guard.h"
#include "runtime/module.h"

using namespace devbin;

namespace {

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

devbin_status devbin_module_load(devbin_device* device, devbin_pack* pack, const char* module,
                                 devbin_module** loaded) {
  return guarded([&] {
    devbin_module*& found = cleared(loaded, "loaded");
    const OpenPack& open = OpenPack::of(given(pack, "pack"));
    found = &load_module(given(device, "device"), open, open.parse_name(module));
  });
}

devbin_status devbin_pack_preload(devbin_device* device, devbin_pack* pack) {
  return guarded([&] {
    const OpenPack& open = OpenPack::of(given(pack, "pack"));
    for (const ModuleName& name : open.modules()) {
      try {
        preload_kernels(load_module(given(device, "device"), open, name));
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
    const ForkSafeLock lock(given(module, "module").mutex);
    require_loaded(*module);
    const std::optional<GlobalVariable> global = module->image->global(&given(name, "name"));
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
    const ForkSafeLock lock(given(module, "module").mutex);
    require_loaded(*module);
    found = &load_kernel(*module, index_of_kernel(*module, &given(name, "name")));
  });
}
