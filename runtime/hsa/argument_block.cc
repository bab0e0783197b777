#include "runtime/hsa/argument_block.h"

#include <algorithm>
#include <cstring>

#include "support/error.h"

namespace devbin {
namespace {

struct HiddenKind {
  std::string_view name;
  ArgumentBlock::HiddenValue value = nullptr;  ///< Null if the argument stays zero.
  const char* service = nullptr;               ///< What a kernel that uses it needs from HIP.
};

template <size_t kDimension>
uint64_t hidden_block_count(const devbin_launch_config& config, const HsaQueue&) {
  return config.grid[kDimension];
}

template <size_t kDimension>
uint64_t hidden_group_size(const devbin_launch_config& config, const HsaQueue&) {
  return config.block[kDimension];
}

constexpr HiddenKind kHiddenKinds[] = {
    {"hidden_block_count_x", hidden_block_count<0>},
    {"hidden_block_count_y", hidden_block_count<1>},
    {"hidden_block_count_z", hidden_block_count<2>},
    {"hidden_group_size_x", hidden_group_size<0>},
    {"hidden_group_size_y", hidden_group_size<1>},
    {"hidden_group_size_z", hidden_group_size<2>},
    {"hidden_grid_dims", [](auto&, auto&) -> uint64_t { return kHsaGridDimensions; }},
    {"hidden_dynamic_lds_size",
     [](auto& config, auto&) -> uint64_t { return config.shared_bytes; }},
    {"hidden_queue_ptr", [](auto&, auto& queue) { return reinterpret_cast<uint64_t>(&queue); }},
    {"hidden_private_base",
     [](auto&, auto& queue) -> uint64_t { return queue.private_segment_aperture_base_hi; }},
    {"hidden_shared_base",
     [](auto&, auto& queue) -> uint64_t { return queue.group_segment_aperture_base_hi; }},
    // Our grids have no partial blocks, and start at zero.
    {"hidden_remainder_x"},
    {"hidden_remainder_y"},
    {"hidden_remainder_z"},
    {"hidden_global_offset_x"},
    {"hidden_global_offset_y"},
    {"hidden_global_offset_z"},
    {"hidden_none"},
    // Null in HIP too, except for a cooperative launch.
    {"hidden_multigrid_sync_arg"},
    {"hidden_completion_action"},
    {"hidden_default_queue"},
    {"hidden_printf_buffer", nullptr, "printf"},
    {"hidden_hostcall_buffer", nullptr, "printf, assert or another call to the host"},
    {"hidden_heap_v1", nullptr, "malloc or new"},
};

/// If the compiler cannot see everything that a kernel calls (at -O0, or through a function
/// pointer), it asks for every service, used or not. No real kernel needs both of these.
bool asks_for_every_service(const KernelInfo& kernel) {
  const auto lists = [&](std::string_view kind) {
    return std::ranges::find(kernel.hidden, kind, &Param::kind) != kernel.hidden.end();
  };
  return lists("hidden_multigrid_sync_arg") && lists("hidden_default_queue") &&
         !lists("hidden_printf_buffer");
}

}  // namespace

ArgumentBlock::ArgumentBlock(const KernelInfo& kernel) : kernel_(kernel) {
  for (const Param& param : kernel.hidden) {
    const auto* kind = std::ranges::find(kHiddenKinds, param.kind, &HiddenKind::name);
    if (kind == std::end(kHiddenKinds)) {
      fail(Fault::kUsage, "kernel '", kernel.shown_name(), "' takes ", param.kind,
           ", which the hsa backend does not know; launch it on a hip device");
    }
    if (kind->service != nullptr && !asks_for_every_service(kernel)) {
      fail(Fault::kUsage, "kernel '", kernel.shown_name(), "' uses ", kind->service, " (",
           param.kind, "), which the hsa backend does not support; launch it on a hip device");
    }
    if (kind->value != nullptr) hidden_.push_back({&param, kind->value});
  }
}

void ArgumentBlock::write(std::byte* block, const void* const* args,
                          const devbin_launch_config& config, const HsaQueue& queue) const {
  std::memset(block, 0, size());
  for (const Param& param : kernel_.params) std::memcpy(block + param.offset, *args++, param.size);
  for (const TrailingArgument& argument : kernel_.defaults.trailing) {
    std::memcpy(block + argument.offset, *args++, argument.size);
  }
  for (const auto& [param, value_of] : hidden_) {
    const uint64_t value = value_of(config, queue);
    std::memcpy(block + param->offset, &value, std::min<size_t>(param->size, sizeof value));
  }
}

}  // namespace devbin
