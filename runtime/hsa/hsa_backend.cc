#include "runtime/hsa/hsa_backend.h"

#include <algorithm>

#include "runtime/hsa/hsa_executable.h"
#include "runtime/rocr_process.h"
#include "support/error.h"

namespace devbin {
namespace {

class HsaContext final : public Context {
 public:
  HsaContext(const HsaApi& hsa, size_t ordinal, HsaHandle agent)
      : hsa_(hsa), ordinal_(ordinal), agent_(query_hsa_agent(hsa, agent)), streams_(hsa, agent_) {}

  DeviceDescription describe() override { return {ordinal_, agent_.product, agent_.model}; }

  std::unique_ptr<LoadedImage> load(std::string_view image) override {
    return load_hsa_executable(hsa_, agent_, streams_, image);
  }

  void* allocate(size_t size) override {
    reject_forked_child();
    void* pointer = nullptr;
    if (agent_.device_pool != 0) {
      DEVBIN_HSA_CALL(hsa_, hsa_amd_memory_pool_allocate, agent_.device_pool, size, 0, &pointer);
    } else {
      DEVBIN_HSA_CALL(hsa_, hsa_memory_allocate, agent_.kernarg_region, size, &pointer);
    }
    return pointer;
  }

  void free(void* pointer) override {
    reject_forked_child();
    streams_.drain_default();
    if (agent_.device_pool != 0) {
      DEVBIN_HSA_CALL(hsa_, hsa_amd_memory_pool_free, pointer);
    } else {
      DEVBIN_HSA_CALL(hsa_, hsa_memory_free, pointer);
    }
  }

  void upload(void* to, const void* from, size_t size) override { copy(to, from, size); }
  void download(void* to, const void* from, size_t size) override { copy(to, from, size); }
  void wait(void* stream) override { streams_.wait(stream); }
  void wait_all() override { streams_.wait_all(); }

 private:
  /// ROCr copies on queues of its own, which do not wait for ours.
  void copy(void* to, const void* from, size_t size) {
    streams_.wait(nullptr);
    DEVBIN_HSA_CALL(hsa_, hsa_memory_copy, to, from, size);
  }

  const HsaApi& hsa_;
  size_t ordinal_;
  HsaAgent agent_;
  HsaStreams streams_;
};

/// Holds one count of hsa_init for good, so the caller's own hsa_shut_down cannot end our agents.
class HsaBackend final : public Backend {
 public:
  HsaBackend() {
    reject_forked_child();
    const HsaStatus status = hsa_.hsa_init();
    // ROCr's answer when it cannot open the kernel driver.
    if (status == kHsaOutOfResources) {
      fail(Fault::kNoDevice, "ROCr finds no GPU (hsa_init: ", hsa_.explain(status), "); ",
           kNoAmdGpuHint);
    }
    hsa_.check(status, "hsa_init");
    try {
      gpus_ = list_hsa_gpus(hsa_);
      if (gpus_.empty()) fail(Fault::kNoDevice, "ROCr finds no GPU; ", kNoAmdGpuHint);
      remember_rocr_start();
    } catch (...) {
      hsa_.hsa_shut_down();
      throw;
    }
  }

  size_t device_count() override { return gpus_.size(); }
  void* native_device(size_t ordinal) override { return reinterpret_cast<void*>(gpus_[ordinal]); }

  std::unique_ptr<Context> open(void* native) override {
    const auto gpu = std::ranges::find(gpus_, reinterpret_cast<HsaHandle>(native));
    if (gpu == gpus_.end()) {
      fail(Fault::kNoDevice, "not the handle of a GPU agent; pass an hsa_agent_t's `handle` field");
    }
    return std::make_unique<HsaContext>(hsa_, gpu - gpus_.begin(), *gpu);
  }

 private:
  HsaApi hsa_;
  std::vector<HsaHandle> gpus_;
};

}  // namespace

std::unique_ptr<Backend> open_hsa_backend() { return std::make_unique<HsaBackend>(); }

}  // namespace devbin
