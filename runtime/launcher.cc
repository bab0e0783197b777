#include "runtime/launcher.h"

#include "runtime/pack/cxx_name.h"

namespace devbin {
namespace {

/// An override pack, or a side file's image, may be from other sources than the launcher.
void check_launcher_types(const devbin_launcher& launcher, const KernelInfo& kernel) {
  bool matches = launcher.count == kernel.params.size();
  for (size_t i = 0; matches && i < launcher.count; ++i) {
    const Param& param = kernel.params[i];
    const std::string_view type = launcher.types[i];
    matches = launcher.sizes[i] == param.size &&
              (type.empty() || param.type.empty() || cxx_key(type) == cxx_key(param.type));
  }
  if (matches) return;
  fail(Fault::kUsage, "the launcher of '", launcher.kernel, "' was generated for other parameters ",
       "than the loaded image's ", kernel_signature(kernel), "; build the program with this pack");
}

}  // namespace

// The kernel replaces an earlier one of its device, or takes a free slot. With more devices than
// slots, the others are looked up on each launch.
[[gnu::noinline, gnu::cold]] devbin_kernel& look_up_for_launcher(devbin_launcher& launcher,
                                                                 devbin_device& device) {
  // The "::" keeps the name from matching another kernel where this one is missing.
  devbin_kernel& kernel =
      load_named_kernel(device, *launcher.pack(), launcher.module, concat("::", launcher.kernel));
  check_launcher_types(launcher, kernel.info);
  for (size_t index = 0; index < std::size(launcher.cache_); ++index) {
    void* known = nullptr;
    if (launcher_slot(launcher, index).compare_exchange_strong(known, &kernel)) break;
    if (&static_cast<devbin_kernel*>(known)->device != &device) continue;
    launcher_slot(launcher, index) = &kernel;
    break;
  }
  return kernel;
}

}  // namespace devbin
