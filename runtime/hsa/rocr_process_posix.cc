#include "runtime/hsa/rocr_process.h"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <string_view>
#include <vector>

#include "support/error.h"

namespace devbin {
namespace {

std::atomic<bool> rocr_was_inherited = false;

}  // namespace

std::string gfx_override_note() {
  // The prefix also matches the form for one node, HSA_OVERRIDE_GFX_VERSION_1.
  std::vector<std::string> settings;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    if (std::string_view(*entry).starts_with("HSA_OVERRIDE_GFX_VERSION")) {
      settings.emplace_back(*entry);
    }
  }
  if (settings.empty()) return "";
  return concat(join(settings, " "), " is set, so this may not be the GPU's real model");
}

void remember_rocr_start() {
  if (pthread_atfork(nullptr, nullptr, [] { rocr_was_inherited = true; }) != 0) {
    fail(Fault::kSystem, "out of memory");
  }
}

bool forked_after_rocr_start() { return rocr_was_inherited; }

void reject_forked_child() {
  if (forked_after_rocr_start()) {
    fail(Fault::kDriver,
         "this process was forked after its parent had started ROCm, and cannot use the GPU; fork "
         "before the first use of a device, or start a new program");
  }
}

}  // namespace devbin
