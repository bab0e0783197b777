#include "runtime/hsa/hsa_agent.h"

#include <algorithm>

#include "runtime/hsa/rocr_process.h"
#include "support/error.h"

namespace devbin {
namespace {

template <typename T>
T agent_info(const HsaApi& hsa, HsaHandle agent, uint32_t attribute) {
  return DEVBIN_HSA_INFO(T, hsa, hsa_agent_get_info, agent, attribute);
}

/// From "amdgcn-amd-amdhsa--gfx90a:xnack-", the processor and its features.
std::string read_target_id(const HsaApi& hsa, HsaHandle isa) {
  const auto length = DEVBIN_HSA_INFO(uint32_t, hsa, hsa_isa_get_info_alt, isa, kHsaIsaNameLength);
  std::vector<char> text(length + 1);
  DEVBIN_CALL(hsa, hsa_isa_get_info_alt, isa, kHsaIsaName, text.data());
  const std::string_view name = text.data();
  const size_t processor = name.find("gfx");
  if (processor == std::string_view::npos) fail(Fault::kDriver, "unknown ISA '", name, "'");
  return std::string(name.substr(processor));
}

/// The exact ISA comes first. A ROCr that loads generic code lists the processor's generic too.
DeviceModel read_agent_model(const HsaApi& hsa, HsaHandle agent) {
  std::vector<HsaHandle> isas;
  DEVBIN_CALL(hsa, hsa_agent_iterate_isas, agent, append_hsa_handle, &isas);
  if (isas.empty()) fail(Fault::kDriver, "ROCr lists no ISA for the GPU; update ROCm");
  DeviceModel model = parse_device_model(read_target_id(hsa, isas.front()));
  for (const HsaHandle isa : std::span(isas).subspan(1)) {
    const std::string id = read_target_id(hsa, isa);
    std::string name = id.substr(0, id.find(':'));
    if (name.ends_with("-generic")) model.generic = std::move(name);
  }
  model.loads_generics = !model.generic.empty();
  model.note = gfx_override_note();
  return model;
}

/// From gfx12 on, a kernel gets its block's y and z IDs in the two halves of one register (ttmp7).
/// ROCr's grid limits do not reflect that. A processor's name is "gfx", the major version, two more
/// characters and perhaps a suffix: "gfx90a", "gfx1250-strict".
bool has_16_bit_block_ids(std::string_view processor) {
  const std::string_view name = processor.substr(0, processor.find('-'));
  return name.size() == std::string_view("gfx1200").size() && name >= "gfx1200";
}

LaunchLimits read_agent_limits(const HsaApi& hsa, HsaHandle agent) {
  LaunchLimits limits;
  limits.grid = agent_info<std::array<uint32_t, 3>>(hsa, agent, kHsaAgentMaxGrid);
  std::ranges::copy(agent_info<std::array<uint16_t, 3>>(hsa, agent, kHsaAgentMaxBlock),
                    limits.block.begin());
  limits.block_threads = agent_info<uint32_t>(hsa, agent, kHsaAgentMaxBlockThreads);
  limits.dimension_threads = UINT32_MAX;  // A packet counts its grid in work-items.
  return limits;
}

HsaHandle find_kernarg_region(const HsaApi& hsa, HsaHandle agent) {
  std::vector<HsaHandle> regions;
  DEVBIN_CALL(hsa, hsa_agent_iterate_regions, agent, append_hsa_handle, &regions);
  for (const HsaHandle region : regions) {
    const auto info = [&](uint32_t attribute) {
      return DEVBIN_HSA_INFO(uint32_t, hsa, hsa_region_get_info, region, attribute);
    };
    if (info(kHsaRegionSegment) != kHsaRegionGlobal) continue;
    if ((info(kHsaRegionFlags) & kHsaRegionKernarg) != 0) return region;
  }
  fail(Fault::kDriver, "ROCr lists no memory for kernel arguments; update ROCm");
}

/// Uses pools instead of regions, because ROCr 6.3 lists device memory as a region only for GPU 0.
void find_agent_pools(const HsaApi& hsa, HsaAgent& agent) {
  std::vector<HsaHandle> pools;
  DEVBIN_CALL(hsa, hsa_amd_agent_iterate_memory_pools, agent.handle, append_hsa_handle, &pools);
  for (const HsaHandle pool : pools) {
    const auto info = [&](uint32_t attribute) {
      return DEVBIN_HSA_INFO(uint32_t, hsa, hsa_amd_memory_pool_get_info, pool, attribute);
    };
    const uint32_t segment = info(kHsaPoolSegment);
    if (segment == kHsaPoolGroup) {
      agent.limits.dynamic_shared = static_cast<uint32_t>(
          DEVBIN_HSA_INFO(size_t, hsa, hsa_amd_memory_pool_get_info, pool, kHsaPoolSize));
    } else if (segment == kHsaPoolGlobal && agent.device_pool == 0 &&
               (info(kHsaPoolFlags) & kHsaPoolCoarseGrained) != 0) {
      agent.device_pool = pool;
    }
  }
}

}  // namespace

std::vector<HsaHandle> list_hsa_gpus(const HsaApi& hsa) {
  std::vector<HsaHandle> agents;
  DEVBIN_CALL(hsa, hsa_iterate_agents, append_hsa_handle, &agents);
  std::erase_if(agents, [&](HsaHandle agent) {
    return agent_info<uint32_t>(hsa, agent, kHsaAgentDeviceType) != kHsaDeviceGpu;
  });
  return agents;
}

HsaAgent query_hsa_agent(const HsaApi& hsa, HsaHandle handle) {
  HsaAgent agent{
      .handle = handle,
      // 64 bytes, which need not end in a NUL.
      .product = agent_info<std::array<char, 65>>(hsa, handle, kHsaAgentProduct).data(),
      .model = read_agent_model(hsa, handle),
      .profile = agent_info<uint32_t>(hsa, handle, kHsaAgentProfile),
      .compute_units = agent_info<uint32_t>(hsa, handle, kHsaAgentComputeUnits),
      .wave_size = agent_info<uint32_t>(hsa, handle, kHsaAgentWaveSize),
      .limits = read_agent_limits(hsa, handle),
      .kernarg_region = find_kernarg_region(hsa, handle),
  };
  find_agent_pools(hsa, agent);
  if (has_16_bit_block_ids(agent.model.name)) {
    for (const size_t d : {1, 2}) {
      agent.limits.grid[d] = std::min<uint32_t>(agent.limits.grid[d], UINT16_MAX);
    }
  }
  return agent;
}

}  // namespace devbin
