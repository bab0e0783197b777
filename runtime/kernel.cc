// The C API for kernels, with the checks that run before a driver sees a launch.
#include <algorithm>

#include "runtime/boundary.h"
#include "runtime/launcher.h"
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
  fail(Fault::kUsage, "kernel '", kernel.info.shown_name(), "': ", parts...);
}

/// Adds the kernel's and the device's names to a backend's failure.
[[noreturn, gnu::cold, gnu::noinline]] void fail_in_kernel(const KernelInfo& info,
                                                           const devbin_device& device,
                                                           const Failure& failure) {
  fail(failure.fault(), "kernel '", info.shown_name(), "' on ", device.name, ": ", failure.what());
}

LoadedKernel* load_from_image(const KernelInfo& info, LoadedImage& image,
                              const devbin_device& device) {
  try {
    return image.kernel(info).release();
  } catch (const Failure& failure) {
    if (failure.fault() != Fault::kDriver) throw;  // The others name the kernel already.
    fail_in_kernel(info, device, failure);
  }
}

LoadedKernel& require_kernel_loaded(const devbin_kernel& kernel) {
  LoadedKernel* loaded = kernel.loaded;
  if (loaded == nullptr) {
    reject_launch(kernel, "its module was unloaded; load it and look up the kernel again");
  }
  return *loaded;
}

[[gnu::cold]] std::string format_extents(std::span<const uint32_t, 3> size) {
  return concat(size[0], " x ", size[1], " x ", size[2]);
}

[[gnu::cold, gnu::noinline]] std::string format_sizes(const std::vector<Param>& params) {
  std::vector<std::string> sizes;
  sizes.reserve(params.size());
  for (const Param& param : params) sizes.push_back(concat(param.size));
  return params.empty() ? "" : concat(" (of ", join(sizes, ", "), " bytes)");
}

[[gnu::always_inline]] inline void check_arguments(const devbin_kernel& kernel, const size_t* sizes,
                                                   size_t count) {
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

[[gnu::always_inline]] inline void check_block_resources(const devbin_kernel& kernel,
                                                         uint64_t threads, uint32_t shared_bytes) {
  const LaunchLimits& limits = kernel.limits;
  if (threads > limits.block_threads) {
    reject_launch(kernel, "a block of ", threads, " threads is too large; the maximum is ",
                  limits.block_threads);
  }
  if (shared_bytes > limits.dynamic_shared) {
    reject_launch(kernel, shared_bytes,
                  " bytes of dynamic shared memory is too much; the maximum is ",
                  limits.dynamic_shared);
  }
}

constexpr char axis_name(size_t dimension) { return "xyz"[dimension]; }

[[gnu::always_inline]] inline void check_shape(const devbin_kernel& kernel,
                                               const devbin_launch_config& config) {
  const LaunchLimits& limits = kernel.limits;
  const std::array<uint32_t, 3>& required = kernel.info.required_block;
  uint64_t threads = 1;
#pragma GCC unroll 3
  for (size_t d = 0; d < 3; ++d) {
    if (config.grid[d] == 0 || config.grid[d] > limits.grid[d]) {
      reject_launch(kernel, "the grid's ", axis_name(d), " is ", config.grid[d], "; use 1 to ",
                    limits.grid[d]);
    }
    if (config.block[d] == 0 || config.block[d] > limits.block[d]) {
      if (std::ranges::count(config.block, 0U) == 3) {
        reject_launch(kernel, "it has no default block size; give the launch one");
      }
      reject_launch(kernel, "the block's ", axis_name(d), " is ", config.block[d], "; use 1 to ",
                    limits.block[d]);
    }
    if (required[d] != 0 && config.block[d] != required[d]) {
      reject_launch(kernel, "it was built for blocks of ", format_extents(required),
                    "; launch it with that block size");
    }
    if (uint64_t{config.grid[d]} * config.block[d] > limits.dimension_threads) {
      reject_launch(kernel, "grid times block in ", axis_name(d), " exceeds ",
                    limits.dimension_threads, "; use a smaller grid");
    }
    threads *= config.block[d];
  }
  check_block_resources(kernel, threads, config.shared_bytes);
}

bool read_switch(const devbin_kernel& kernel, const devbin_launch_attribute& attribute,
                 const char* name) {
  if (attribute.value[0] > 1) {
    reject_launch(kernel, "the value of ", name, " is ", attribute.value[0], "; use 0 or 1");
  }
  return attribute.value[0] == 1;
}

void read_attributes(const devbin_kernel& kernel, std::span<const devbin_launch_attribute> list,
                     LaunchAttributes& attributes) {
  uint32_t seen = 0;
  for (const devbin_launch_attribute& attribute : list) {
    switch (attribute.id) {
      case DEVBIN_LAUNCH_CLUSTER:
        std::ranges::copy(attribute.value, attributes.cluster.begin());
        if (std::ranges::count(attributes.cluster, 0U) > 0) {
          reject_launch(kernel, "the cluster is ", format_extents(attributes.cluster),
                        "; use 1 for an unused dimension");
        }
        break;
      case DEVBIN_LAUNCH_COOPERATIVE:
        attributes.cooperative = read_switch(kernel, attribute, "DEVBIN_LAUNCH_COOPERATIVE");
        break;
      case DEVBIN_LAUNCH_DEPENDENT:
        attributes.dependent = read_switch(kernel, attribute, "DEVBIN_LAUNCH_DEPENDENT");
        break;
      default:
        reject_launch(kernel, "launch attribute ", attribute.id,
                      " is unknown; use a DEVBIN_LAUNCH_ id of this release");
    }
    const uint32_t bit = 1U << attribute.id;
    if ((seen & bit) != 0) {
      reject_launch(kernel, "launch attribute ", attribute.id, " is repeated; give it once");
    }
    seen |= bit;
  }
}

/// For a kernel or a launch that asks for a cluster: settles its size, and checks the grid.
void resolve_cluster(const devbin_kernel& kernel, const devbin_launch_config& config,
                     LaunchAttributes& attributes) {
  const std::array<uint32_t, 3>& required = kernel.info.required_cluster;
  if (required[0] != 0) {
    if (attributes.has_cluster() && attributes.cluster != required) {
      reject_launch(kernel, "it was built for clusters of ", format_extents(required), ", not ",
                    format_extents(attributes.cluster), "; launch it with that size, or with none");
    }
    attributes.cluster = required;
  }
  if (!attributes.has_cluster()) {
    reject_launch(kernel, "it must be launched in clusters; give the launch a cluster size");
  }
  for (size_t d = 0; d < 3; ++d) {
    if (attributes.cluster[d] != 0 && config.grid[d] % attributes.cluster[d] == 0) continue;
    reject_launch(kernel, "the grid of ", format_extents(config.grid),
                  " blocks is not a multiple of the cluster of ",
                  format_extents(attributes.cluster), "; round the grid up");
  }
}

[[gnu::always_inline]] inline void check_addresses(const devbin_kernel& kernel,
                                                   const void* const* args, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    if (args != nullptr && args[i] != nullptr) continue;
    reject_launch(kernel, "argument ", i + 1, " is missing; pass the address of its value");
  }
}

// The hot path: it allocates nothing and takes no lock. The checks are inlined, because calls and
// loops here are a measurable part of a launch.
[[gnu::always_inline]] inline void launch_checked_shape(devbin_kernel& kernel,
                                                        const devbin_launch_config& config,
                                                        LaunchAttributes& attributes,
                                                        const void* const* args) {
  const KernelInfo& info = kernel.info;
  if (attributes.has_cluster() || info.needs_cluster || info.required_cluster[0] != 0)
    resolve_cluster(kernel, config, attributes);
  LoadedKernel& loaded = require_kernel_loaded(kernel);
  try {
    if (attributes.any()) {
      loaded.launch_with(attributes, config, args);
    } else {
      loaded.launch(config, args);
    }
  } catch (const Failure& failure) {
    fail_in_kernel(kernel.info, kernel.device, failure);
  }
  kernel.device.pending_streams.add(config.stream);
  kernel.device.last_launch.record(loaded.last_launch_entry, kernel.info.shown_name());
}

[[gnu::noinline]] void launch_with_rules(devbin_kernel& kernel, devbin_launch_config config,
                                         LaunchAttributes& attributes, const void* const* args) {
  const KernelInfo& info = kernel.info;
  try {
    config = with_defaults(info, config);
    check_multiples(info, args);
  } catch (const Failure& failure) {
    reject_launch(kernel, failure.what());
  }
  check_shape(kernel, config);
  require_kernel_loaded(kernel);
  CompleteArguments complete;
  try {
    args = with_trailing_arguments(info, kernel.device, config, kernel.scratch, args, complete);
  } catch (const Failure& failure) {
    fail_in_kernel(info, kernel.device, failure);
  }
  launch_checked_shape(kernel, config, attributes, args);
}

[[gnu::always_inline]] inline void check_and_launch(devbin_kernel& kernel,
                                                    const devbin_launch_config& config,
                                                    LaunchAttributes& attributes,
                                                    const void* const* args) {
  if (kernel.has_launch_rules) return launch_with_rules(kernel, config, attributes, args);
  check_shape(kernel, config);
  launch_checked_shape(kernel, config, attributes, args);
}

}  // namespace

devbin_kernel::devbin_kernel(KernelInfo described, LoadedImage& image, devbin_device& device)
    : device(device),
      info(std::move(described)),
      loaded(load_from_image(info, image, device)),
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

devbin_status devbin_kernel_occupancy(const devbin_kernel* kernel, uint32_t block_threads,
                                      uint32_t shared_bytes, uint32_t* blocks) {
  return guarded([&] {
    uint32_t& resident = cleared(blocks, "blocks");
    check_block_resources(non_null(kernel, "kernel"), block_threads, shared_bytes);
    if (block_threads == 0) reject_launch(*kernel, "a block has no threads; use 1 or more");
    const LoadedKernel& loaded = require_kernel_loaded(*kernel);
    try {
      resident = loaded.occupancy(block_threads, shared_bytes);
    } catch (const Failure& failure) {
      fail_in_kernel(kernel->info, kernel->device, failure);
    }
  });
}

devbin_status devbin_launch(devbin_kernel* kernel, const devbin_launch_config* config,
                            const void* const* args, const size_t* sizes, size_t count) {
  return guarded([&] {
    check_arguments(non_null(kernel, "kernel"), sizes, count);
    LaunchAttributes none;
    check_addresses(*kernel, args, count);
    check_and_launch(*kernel, non_null(config, "config"), none, args);
  });
}

devbin_status devbin_launch_ex(devbin_kernel* kernel, const devbin_launch_config* config,
                               const devbin_launch_attribute* attributes, size_t attribute_count,
                               const void* const* args, const size_t* sizes, size_t count) {
  return guarded([&] {
    check_arguments(non_null(kernel, "kernel"), sizes, count);
    LaunchAttributes read;
    if (attribute_count > 0)
      read_attributes(*kernel, {&non_null(attributes, "attributes"), attribute_count}, read);
    const auto& grid = non_null(config, "config").grid;
    if (grid[0] == 0 || grid[1] == 0 || grid[2] == 0) return;
    check_addresses(*kernel, args, count);
    check_and_launch(*kernel, *config, read, args);
  });
}

// The look-up compared the parameters once, and the generated code passes every address.
devbin_status devbin_launcher_launch(devbin_launcher* launcher, devbin_device* device,
                                     const devbin_launch_config* config,
                                     const devbin_launch_attribute* attributes,
                                     size_t attribute_count, const void* const* args) {
  return guarded([&] {
    devbin_kernel& kernel =
        kernel_of_launcher(non_null(launcher, "launcher"), non_null(device, "device"));
    LaunchAttributes read;
    if (attribute_count > 0) [[unlikely]] {
      read_attributes(kernel, {&non_null(attributes, "attributes"), attribute_count}, read);
    }
    const auto& grid = non_null(config, "config").grid;
    if (grid[0] == 0 || grid[1] == 0 || grid[2] == 0) return;
    check_and_launch(kernel, *config, read, args);
  });
}
