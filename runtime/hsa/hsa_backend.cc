// AMD GPUs through ROCr alone: devbin writes the dispatch packets itself.
#include <algorithm>

#include "runtime/hsa/hsa_streams.h"
#include "runtime/hsa/rocr_process.h"
#include "support/error.h"

namespace devbin {
namespace {

/// Per thread, for a kernel whose stack the compiler could not bound. It is HIP's default.
constexpr uint32_t kDynamicStackBytes = 1024;

/// For a `__managed__` variable x, clang emits the storage as "x.managed", and x as a null pointer
/// that the loader must point to the storage.
constexpr std::string_view kManagedSuffix = ".managed";

class HsaKernel final : public LoadedKernel {
 public:
  HsaKernel(HsaKernelCode code, const HsaAgent& agent, HsaStreams& streams)
      : code_(std::move(code)), agent_(agent), streams_(streams) {}

  void* native() const override { return reinterpret_cast<void*>(code_.object); }

  LaunchLimits limits() const override {
    LaunchLimits limits = agent_.limits;
    limits.dynamic_shared -= std::min(limits.dynamic_shared, code_.static_shared_bytes);
    return limits;
  }

  void launch(const devbin_launch_config& config, const void* const* args) override {
    streams_.launch(code_, config, args);
  }

  void launch_with(const LaunchAttributes& attributes, const devbin_launch_config& /*config*/,
                   const void* const* /*args*/) override {
    reject_attributes(attributes, "the hsa backend");
  }

  // ROCr reports neither a kernel's registers nor the size of the register file.
  uint32_t occupancy(uint32_t /*block_threads*/, uint32_t /*shared_bytes*/) const override {
    fail(Fault::kUnsupported, "the hsa backend cannot compute occupancy; use a hip device");
  }

 private:
  HsaKernelCode code_;
  const HsaAgent& agent_;
  HsaStreams& streams_;
};

class HsaExecutable final : public LoadedImage {
 public:
  HsaExecutable(const HsaApi& hsa, const HsaAgent& agent, HsaStreams& streams)
      : hsa_(hsa), agent_(agent), streams_(streams) {}

  ~HsaExecutable() override {
    if (forked_after_rocr_start()) return;
    if (has_kernels_) streams_.drain_own();
    if (executable_ != 0) hsa_.hsa_executable_destroy(executable_);
    if (reader_ != 0) hsa_.hsa_code_object_reader_destroy(reader_);
  }

  /// Separate from the constructor, so that the destructor undoes a load that fails half way.
  void load(std::string_view image) {
    reject_forked_child();
    DEVBIN_CALL(hsa_, hsa_code_object_reader_create_from_memory, image.data(), image.size(),
                &reader_);
    DEVBIN_CALL(hsa_, hsa_executable_create_alt, agent_.profile, kHsaDefaultRounding, nullptr,
                &executable_);
    hsa_.check_load(hsa_.hsa_executable_load_agent_code_object(executable_, agent_.handle, reader_,
                                                               nullptr, nullptr),
                    "hsa_executable_load_agent_code_object");
    hsa_.check_load(hsa_.hsa_executable_freeze(executable_, nullptr), "hsa_executable_freeze");
    reject_constructors();
    bind_managed_variables();
  }

  void* native() const override { return reinterpret_cast<void*>(executable_); }
  bool borrows_bytes() const override { return true; }

  std::unique_ptr<LoadedKernel> kernel(const KernelInfo& info) override {
    const std::optional<HsaHandle> symbol = find_symbol(info.name + ".kd");
    if (!symbol) {
      fail(Fault::kDriver, "ROCr finds no descriptor for it; the image must keep its .symtab");
    }
    HsaKernelCode code{
        .object = symbol_info<uint64_t>(*symbol, kHsaKernelObject),
        .static_shared_bytes = symbol_info<uint32_t>(*symbol, kHsaKernelGroupSize),
        .private_bytes = symbol_info<uint32_t>(*symbol, kHsaKernelPrivateSize),
        .arguments = ArgumentBlock(info),
    };
    if (symbol_info<bool>(*symbol, kHsaKernelDynamicStack)) {
      code.private_bytes += kDynamicStackBytes;
    }
    has_kernels_ = true;
    return std::make_unique<HsaKernel>(std::move(code), agent_, streams_);
  }

  std::optional<GlobalVariable> global(const std::string& name) override {
    std::optional<HsaHandle> symbol = find_symbol(concat(name, kManagedSuffix));
    if (!symbol) symbol = find_symbol(name);
    if (!symbol || symbol_info<uint32_t>(*symbol, kHsaSymbolKind) != kHsaKindVariable) return {};
    return GlobalVariable{symbol_info<void*>(*symbol, kHsaVariableAddress),
                          symbol_info<uint32_t>(*symbol, kHsaVariableSize)};
  }

 private:
  /// LLVM calls constructors and destructors from two kernels, which HIP launches and ROCr does
  /// not. They call through pointers, so we cannot tell whether they need HIP's printf or malloc.
  void reject_constructors() const {
    for (const auto& [kernel, what] : {std::pair("amdgcn.device.init.kd", "constructors"),
                                       std::pair("amdgcn.device.fini.kd", "destructors")}) {
      if (find_symbol(kernel)) {
        fail(Fault::kUsage, "the image has device ", what,
             ", which the hsa backend does not run; load it on a hip device");
      }
    }
  }

  void bind_managed_variables() const {
    std::vector<HsaHandle> symbols;
    const auto append = [](HsaHandle, HsaHandle, HsaHandle symbol, void* list) {
      return append_hsa_handle(symbol, list);
    };
    DEVBIN_CALL(hsa_, hsa_executable_iterate_agent_symbols, executable_, agent_.handle, append,
                &symbols);
    for (const HsaHandle symbol : symbols) {
      if (symbol_info<uint32_t>(symbol, kHsaSymbolKind) != kHsaKindVariable) continue;
      std::string name(symbol_info<uint32_t>(symbol, kHsaSymbolNameLength), '\0');
      DEVBIN_CALL(hsa_, hsa_executable_symbol_get_info, symbol, kHsaSymbolName, name.data());
      if (!name.ends_with(kManagedSuffix)) continue;
      name.resize(name.size() - kManagedSuffix.size());
      if (const std::optional<HsaHandle> pointer = find_symbol(name)) {
        const auto storage = symbol_info<uint64_t>(symbol, kHsaVariableAddress);
        DEVBIN_CALL(hsa_, hsa_memory_copy, symbol_info<void*>(*pointer, kHsaVariableAddress),
                    &storage, sizeof storage);
      }
    }
  }

  std::optional<HsaHandle> find_symbol(const std::string& name) const {
    HsaHandle symbol = 0;
    const HsaStatus status =
        hsa_.hsa_executable_get_symbol_by_name(executable_, name.c_str(), &agent_.handle, &symbol);
    if (status == kHsaNoSuchSymbol) return std::nullopt;
    hsa_.check(status, "hsa_executable_get_symbol_by_name");
    return symbol;
  }

  template <typename T>
  T symbol_info(HsaHandle symbol, uint32_t attribute) const {
    return DEVBIN_HSA_INFO(T, hsa_, hsa_executable_symbol_get_info, symbol, attribute);
  }

  const HsaApi& hsa_;
  const HsaAgent& agent_;
  HsaStreams& streams_;
  HsaHandle reader_ = 0;
  HsaHandle executable_ = 0;
  std::atomic<bool> has_kernels_ = false;
};

class HsaContext final : public Context {
 public:
  HsaContext(const HsaApi& hsa, size_t ordinal, HsaHandle agent)
      : hsa_(hsa), ordinal_(ordinal), agent_(query_hsa_agent(hsa, agent)), streams_(hsa, agent_) {}

  DeviceDescription describe() override { return {ordinal_, agent_.product, agent_.model}; }

  devbin_device_limits limits() override {
    const uint32_t shared = agent_.limits.dynamic_shared;
    return {agent_.compute_units, agent_.wave_size, shared, shared};
  }

  std::unique_ptr<LoadedImage> load(std::string_view image) override {
    auto executable = std::make_unique<HsaExecutable>(hsa_, agent_, streams_);
    executable->load(image);
    return executable;
  }

  void* allocate(size_t size) override {
    reject_forked_child();
    void* pointer = nullptr;
    if (agent_.device_pool != 0) {
      DEVBIN_CALL(hsa_, hsa_amd_memory_pool_allocate, agent_.device_pool, size, 0, &pointer);
    } else {
      DEVBIN_CALL(hsa_, hsa_memory_allocate, agent_.kernarg_region, size, &pointer);
    }
    return pointer;
  }

  void free(void* pointer) override {
    reject_forked_child();
    streams_.drain_own();
    if (agent_.device_pool != 0) {
      DEVBIN_CALL(hsa_, hsa_amd_memory_pool_free, pointer);
    } else {
      DEVBIN_CALL(hsa_, hsa_memory_free, pointer);
    }
  }

  void upload(void* to, const void* from, size_t size) override { copy(nullptr, to, from, size); }
  void download(void* to, const void* from, size_t size) override { copy(nullptr, to, from, size); }
  void wait(void* stream) override { streams_.wait(stream); }
  void wait_all() override { streams_.wait_all(); }
  void* create_stream() override { return streams_.create(); }
  void destroy_stream(void* stream) override { streams_.destroy(stream); }

  /// ROCr copies on queues of its own, which do not wait for ours.
  void copy(void* stream, void* to, const void* from, size_t size) override {
    streams_.wait(stream);
    DEVBIN_CALL(hsa_, hsa_memory_copy, to, from, size);
  }

  std::unique_ptr<StreamMarker> create_marker() override { return make_blocking_marker(*this); }

 private:
  const HsaApi& hsa_;
  size_t ordinal_;
  HsaAgent agent_;
  HsaStreams streams_;
};

/// Keeps one hsa_init reference forever, so our agents survive the caller's hsa_shut_down.
class HsaBackend final : public Backend {
 public:
  HsaBackend() {
    reject_forked_child();
    const HsaStatus status = hsa_.hsa_init();
    // ROCr returns this when it cannot open the kernel driver.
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
