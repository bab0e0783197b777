#include "runtime/cuda/cuda_kernel.h"

#include <atomic>

namespace devbin::cuda {
namespace {

/// Every GPU that has clusters runs this many blocks in one. More is opt-in.
constexpr uint64_t kPortableClusterBlocks = 8;

/// The first architecture with griddepcontrol.wait.
constexpr uint32_t kFirstDependentArchitecture = 90;

class CudaKernel final : public LoadedKernel {
 public:
  /// `context` must be current.
  CudaKernel(const ContextRef& context, const GpuTraits& gpu, CUfunc_st* function)
      : api_(*context.api),
        context_(context),
        gpu_(gpu),
        function_(function),
        architecture_(attribute(kFunctionVirtualArchitecture)),
        limits_(gpu.limits) {
    limits_.block_threads = attribute(kFunctionMaxThreads);
    limits_.dynamic_shared -= attribute(kFunctionStaticShared);
    // More than 48 KiB is opt-in. It is only a limit, so we raise it once here, not per launch.
    DEVBIN_CALL(api_, cuFuncSetAttribute, function, kFunctionMaxDynamicShared,
                static_cast<int>(limits_.dynamic_shared));
  }

  void* native() const override { return function_; }
  LaunchLimits limits() const override { return limits_; }

  void launch(const devbin_launch_config& config, const void* const* args) override {
    const Current current(context_);
    const auto& [grid, block, shared_bytes, stream] = config;
    DEVBIN_CALL(api_, cuLaunchKernel, function_, grid[0], grid[1], grid[2], block[0], block[1],
                block[2], shared_bytes, static_cast<CUstream_st*>(stream), const_cast<void**>(args),
                nullptr);
  }

  void launch_with(const LaunchAttributes& attributes, const devbin_launch_config& config,
                   const void* const* args) override {
    check_support(attributes);
    const Current current(context_);
    const std::array<uint32_t, 3>& cluster = attributes.cluster;
    if (volume_of(cluster) > kPortableClusterBlocks) allow_large_clusters();

    std::array<LaunchExAttribute, 3> list;
    unsigned used = 0;
    if (attributes.has_cluster())
      list[used++] = {kLaunchCluster, {cluster[0], cluster[1], cluster[2]}};
    if (attributes.cooperative) list[used++] = {kLaunchCooperative, {1}};
    if (attributes.dependent) list[used++] = {kLaunchDependent, {1}};
    const auto& [grid, block, shared_bytes, stream] = config;
    const LaunchExConfig extended = {{grid[0], grid[1], grid[2]},
                                     {block[0], block[1], block[2]},
                                     shared_bytes,
                                     static_cast<CUstream_st*>(stream),
                                     list.data(),
                                     used};
    const int result =
        api_.cuLaunchKernelEx(&extended, function_, const_cast<void**>(args), nullptr);
    if (result != kSuccess) explain_rejection(result, attributes, config);
  }

  uint32_t occupancy(uint32_t block_threads, uint32_t shared_bytes) const override {
    const Current current(context_);
    int blocks = 0;
    DEVBIN_CALL(api_, cuOccupancyMaxActiveBlocksPerMultiprocessor, &blocks, function_,
                static_cast<int>(block_threads), shared_bytes);
    return static_cast<uint32_t>(blocks);
  }

 private:
  uint32_t attribute(int which) const {
    int value = 0;
    DEVBIN_CALL(api_, cuFuncGetAttribute, &value, which, function_);
    return static_cast<uint32_t>(value);
  }

  void check_support(const LaunchAttributes& attributes) const {
    // Older code cannot wait for the previous kernel, so a newer GPU would let the two race.
    if (attributes.dependent && architecture_ < kFirstDependentArchitecture) {
      fail(Fault::kUnsupported, "dependent launches need code for sm_90 or later, and this was ",
           "compiled for sm_", architecture_, "; launch without that attribute");
    }
    if (attributes.has_cluster() && !gpu_.has_clusters)
      reject_attributes({.cluster = attributes.cluster}, "the device");
    if (attributes.cooperative && !gpu_.has_cooperative_launch)
      reject_attributes({.cooperative = true}, "the device");
  }

  void allow_large_clusters() {
    if (allows_large_clusters_) return;
    DEVBIN_CALL(api_, cuFuncSetAttribute, function_, kFunctionLargeClusters, 1);
    allows_large_clusters_ = true;
  }

  // The driver makes these checks on every launch, so we only explain its answer.
  [[noreturn, gnu::cold]] void explain_rejection(int result, const LaunchAttributes& attributes,
                                                 const devbin_launch_config& config) const {
    if (result == kErrorCooperativeTooLarge) {
      const auto threads = static_cast<uint32_t>(volume_of(config.block));
      reject_cooperative_grid(
          config, uint64_t{occupancy(threads, config.shared_bytes)} * gpu_.multiprocessors);
    }
    if (result == kErrorInvalidClusterSize) {
      fail(Fault::kUnsupported, "the device cannot run it in clusters of ",
           volume_of(attributes.cluster), " blocks (",
           api_.describe_error(result, "cuLaunchKernelEx"), "); use a smaller cluster");
    }
    api_.reject(result, "cuLaunchKernelEx");
  }

  const Api& api_;
  const ContextRef context_;
  const GpuTraits& gpu_;
  CUfunc_st* const function_;
  const uint32_t architecture_;  ///< Of the PTX that it was compiled from: 90 for compute_90.
  LaunchLimits limits_;
  std::atomic<bool> allows_large_clusters_ = false;
};

}  // namespace

std::unique_ptr<LoadedKernel> load_cuda_kernel(const ContextRef& context, const GpuTraits& gpu,
                                               CUmod_st* module, const std::string& name) {
  const Current current(context);
  CUfunc_st* function = nullptr;
  DEVBIN_CALL(*context.api, cuModuleGetFunction, &function, module, name.c_str());
  return std::make_unique<CudaKernel>(context, gpu, function);
}

}  // namespace devbin::cuda
