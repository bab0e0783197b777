// Finds a generated launcher's kernel on a device, and remembers it.
#pragma once

#include <atomic>

#include "runtime/module.h"

namespace devbin {

inline std::atomic_ref<void*> launcher_slot(devbin_launcher& launcher, size_t index) {
  return std::atomic_ref(launcher.cache_[index]);
}

devbin_kernel& look_up_for_launcher(devbin_launcher& launcher, devbin_device& device);

/// The handles of an embedded pack are never freed, so the remembered ones stay valid.
[[gnu::always_inline]] inline devbin_kernel& kernel_of_launcher(devbin_launcher& launcher,
                                                                devbin_device& device) {
  for (size_t index = 0; index < std::size(launcher.cache_); ++index) {
    auto* known = static_cast<devbin_kernel*>(launcher_slot(launcher, index).load());
    if (known == nullptr) break;
    if (&known->device == &device && known->is_pinned) [[likely]] {
      return *known;
    }
  }
  return look_up_for_launcher(launcher, device);
}

}  // namespace devbin
