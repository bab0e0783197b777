#include "runtime/hsa/hsa_executable.h"

#include <algorithm>

#include "runtime/rocr_process.h"
#include "support/error.h"

namespace devbin {
namespace {

/// For each thread of a kernel whose stack the compiler could not bound. It is HIP's default.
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
    if (has_kernels_) streams_.drain_default();
    if (executable_ != 0) hsa_.hsa_executable_destroy(executable_);
    if (reader_ != 0) hsa_.hsa_code_object_reader_destroy(reader_);
  }

  /// Apart from the constructor, so that the destructor undoes a load that fails half way.
  void load(std::string_view image) {
    reject_forked_child();
    DEVBIN_HSA_CALL(hsa_, hsa_code_object_reader_create_from_memory, image.data(), image.size(),
                    &reader_);
    DEVBIN_HSA_CALL(hsa_, hsa_executable_create_alt, agent_.profile, kHsaDefaultRounding, nullptr,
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
      fail(Fault::kDriver, "ROCr finds no descriptor for kernel '", info.name,
           "'; the image must keep its .symtab");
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
    DEVBIN_HSA_CALL(hsa_, hsa_executable_iterate_agent_symbols, executable_, agent_.handle, append,
                    &symbols);
    for (const HsaHandle symbol : symbols) {
      if (symbol_info<uint32_t>(symbol, kHsaSymbolKind) != kHsaKindVariable) continue;
      std::string name(symbol_info<uint32_t>(symbol, kHsaSymbolNameLength), '\0');
      DEVBIN_HSA_CALL(hsa_, hsa_executable_symbol_get_info, symbol, kHsaSymbolName, name.data());
      if (!name.ends_with(kManagedSuffix)) continue;
      name.resize(name.size() - kManagedSuffix.size());
      if (const std::optional<HsaHandle> pointer = find_symbol(name)) {
        const auto storage = symbol_info<uint64_t>(symbol, kHsaVariableAddress);
        DEVBIN_HSA_CALL(hsa_, hsa_memory_copy, symbol_info<void*>(*pointer, kHsaVariableAddress),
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

}  // namespace

std::unique_ptr<LoadedImage> load_hsa_executable(const HsaApi& hsa, const HsaAgent& agent,
                                                 HsaStreams& streams, std::string_view image) {
  auto executable = std::make_unique<HsaExecutable>(hsa, agent, streams);
  executable->load(image);
  return executable;
}

}  // namespace devbin
