// Modules and kernels. cuModuleLoadData, unlike cuLibraryLoadData, rejects an unfit image at once,
// which trying the next candidate depends on.
#include <algorithm>
#include <array>

#include "runtime/cuda/cuda_context.h"

namespace devbin::cuda {
namespace {

class CudaKernel final : public LoadedKernel {
 public:
  CudaKernel(const ContextRef& context, CUfunc_st* function, const LaunchLimits& limits)
      : context_(context), function_(function), limits_(limits) {}

  void* native() const override { return function_; }
  LaunchLimits limits() const override { return limits_; }

  void launch(const devbin_launch_config& config, const void* const* args) override {
    const Current current(context_);
    const auto& [grid, block, shared_bytes, stream] = config;
    context_.api->check(
        context_.api->cuLaunchKernel(function_, grid[0], grid[1], grid[2], block[0], block[1],
                                     block[2], shared_bytes, static_cast<CUstream_st*>(stream),
                                     const_cast<void**>(args), nullptr),
        "cuLaunchKernel");
  }

 private:
  const ContextRef context_;
  CUfunc_st* const function_;
  const LaunchLimits limits_;
};

class CudaImage final : public LoadedImage {
 public:
  CudaImage(const ContextRef& context, const LaunchLimits& limits, std::string_view image)
      : api_(*context.api), context_(context), limits_(limits) {
    std::array<char, 8192> log{};
    int options[] = {kJitErrorLog, kJitErrorLogSize};
    void* values[] = {log.data(), reinterpret_cast<void*>(log.size() - 1)};
    const Current current(context_);
    const int result = api_.cuModuleLoadDataEx(&module_, image.data(), 2, options, values);
    if (result == kSuccess) return;
    std::string lines;
    for (const std::string_view line : split(log.data(), "\n")) lines += concat("\n    ", line);
    if (std::ranges::count(kImageErrors, result) == 0)
      api_.reject(result, "cuModuleLoadData", lines);
    throw ImageRejected(api_.describe_error(result, "cuModuleLoadData") + lines);
  }

  // A destroyed context took its modules with it.
  ~CudaImage() override {
    try {
      const Current current(context_);
      api_.cuModuleUnload(module_);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    }
  }

  void* native() const override { return module_; }
  bool borrows_bytes() const override { return false; }
  bool loads_lazily() const override { return true; }

  std::unique_ptr<LoadedKernel> kernel(const KernelInfo& info) override {
    const Current current(context_);
    CUfunc_st* function = nullptr;
    api_.check(api_.cuModuleGetFunction(&function, module_, info.name.c_str()),
               "cuModuleGetFunction");
    LaunchLimits limits = limits_;
    limits.block_threads = attribute(function, kFunctionMaxThreads);
    limits.dynamic_shared -= attribute(function, kFunctionStaticShared);
    // Over 48 KiB is opt-in. It is only a bound, so raising it once here keeps launches free of it.
    api_.check(api_.cuFuncSetAttribute(function, kFunctionMaxDynamicShared,
                                       static_cast<int>(limits.dynamic_shared)),
               "cuFuncSetAttribute");
    return std::make_unique<CudaKernel>(context_, function, limits);
  }

  std::optional<GlobalVariable> global(const std::string& name) override {
    const Current current(context_);
    unsigned long long address = 0;
    size_t size = 0;
    const int result = api_.cuModuleGetGlobal_v2(&address, &size, module_, name.c_str());
    if (result == kErrorNotFound) return std::nullopt;
    api_.check(result, "cuModuleGetGlobal");
    return GlobalVariable{reinterpret_cast<void*>(address), size};
  }

 private:
  uint32_t attribute(CUfunc_st* function, int which) const {
    int value = 0;
    api_.check(api_.cuFuncGetAttribute(&value, which, function), "cuFuncGetAttribute");
    return static_cast<uint32_t>(value);
  }

  const Api& api_;
  const ContextRef context_;
  const LaunchLimits limits_;
  CUmod_st* module_ = nullptr;
};

}  // namespace

std::unique_ptr<LoadedImage> load_image(const ContextRef& context, const LaunchLimits& limits,
                                        std::string_view image) {
  return std::make_unique<CudaImage>(context, limits, image);
}

}  // namespace devbin::cuda
