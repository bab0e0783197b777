// The C API for kernels, with the checks that run before a driver sees a launch.
#include <algorithm>

#include "runtime/boundary.h"
#include "runtime/module.h"

using namespace devbin;

namespace {

LaunchLimits limits_within_bounds(const KernelInfo& info, LaunchLimits limits) {
  if (info.max_threads != 0)
    limits.block_threads = std::min(limits.block_threads, info.max_threads);
  return limits;
}

template <typename... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void reject_launch(const devbin_kernel& kernel,
                                                          const Parts&... parts) {
  fail(Fault::kUsage, "kernel '", kernel.info.name, "': ", parts...);
}

std::string format_sizes(const std::vector<Param>& params) {
  std::vector<std::string> sizes;
  sizes.reserve(params.size());
  for (const Param& param : params) sizes.push_back(concat(param.size));
  return params.empty() ? "" : concat(" (of ", join(sizes, ", "), " bytes)");
}

void check_arguments(const devbin_kernel& kernel, const size_t* sizes, size_t count) {
  const std::vector<Param>& params = kernel.info.params;
  if (count != params.size()) {
    reject_launch(kernel, "it takes ", params.size(), " arguments", format_sizes(params), ", not ",
                  count);
  }
  for (size_t i = 0; sizes != nullptr && i < count; ++i) {
    if (sizes[i] == params[i].size) continue;
    reject_launch(kernel, "argument ", i + 1, " has ", params[i].size, " bytes, not ", sizes[i],
                  "; pass a value of the parameter's type");
  }
}

void check_shape(const devbin_kernel& kernel, const devbin_launch_config& config) {
  const LaunchLimits& limits = kernel.limits;
  const std::array<uint32_t, 3>& required = kernel.info.required_block;
  uint64_t threads = 1;
  for (size_t d = 0; d < 3; ++d) {
    const char axis = "xyz"[d];
    if (config.grid[d] == 0 || config.grid[d] > limits.grid[d]) {
      reject_launch(kernel, "the grid's ", axis, " is ", config.grid[d], "; use 1 to ",
                    limits.grid[d]);
    }
    if (config.block[d] == 0 || config.block[d] > limits.block[d]) {
      reject_launch(kernel, "the block's ", axis, " is ", config.block[d], "; use 1 to ",
                    limits.block[d]);
    }
    if (required[d] != 0 && config.block[d] != required[d]) {
      reject_launch(kernel, "it was built for blocks of ", required[0], " x ", required[1], " x ",
                    required[2], "; launch it with that block size");
    }
    if (uint64_t{config.grid[d]} * config.block[d] > limits.dimension_threads) {
      reject_launch(kernel, "grid times block in ", axis, " exceeds ", limits.dimension_threads,
                    "; use a smaller grid");
    }
    threads *= config.block[d];
  }
  if (threads > limits.block_threads) {
    reject_launch(kernel, "a block of ", threads, " threads is too large; the maximum is ",
                  limits.block_threads);
  }
  if (config.shared_bytes > limits.dynamic_shared) {
    reject_launch(kernel, config.shared_bytes,
                  " bytes of dynamic shared memory is too much; the maximum is ",
                  limits.dynamic_shared);
  }
}

}  // namespace

devbin_kernel::devbin_kernel(KernelInfo described, LoadedImage& image, devbin_device& device)
    : device(device),
      info(std::move(described)),
      loaded(image.kernel(info).release()),
      limits(limits_within_bounds(info, loaded.load()->limits())) {}

void* devbin_kernel_native(const devbin_kernel* kernel) {
  const LoadedKernel* loaded = kernel != nullptr ? kernel->loaded.load() : nullptr;
  return loaded != nullptr ? loaded->native() : nullptr;
}

devbin_status devbin_kernel_check(const devbin_kernel* kernel, const size_t* sizes, size_t count) {
  return guarded([&] {
    if (count > 0) non_null(sizes, "sizes");
    check_arguments(non_null(kernel, "kernel"), sizes, count);
  });
}

// The hot path: it allocates nothing and takes no lock.
devbin_status devbin_launch(devbin_kernel* kernel, const devbin_launch_config* config,
                            const void* const* args, const size_t* sizes, size_t count) {
  return guarded([&] {
    check_arguments(non_null(kernel, "kernel"), sizes, count);
    check_shape(*kernel, non_null(config, "config"));
    for (size_t i = 0; i < count; ++i) {
      if (args != nullptr && args[i] != nullptr) continue;
      reject_launch(*kernel, "argument ", i + 1, " is missing; pass the address of its value");
    }
    LoadedKernel* loaded = kernel->loaded;
    if (loaded == nullptr) {
      reject_launch(*kernel, "its module was unloaded; load it and look up the kernel again");
    }
    loaded->launch(*config, args);
    kernel->device.pending_streams.add(config->stream);
  });
}
