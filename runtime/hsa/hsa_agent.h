// The GPUs that ROCr reports, and their properties.
#pragma once

#include <vector>

#include "runtime/backend.h"
#include "runtime/hsa/hsa_api.h"

namespace devbin {

struct HsaAgent {
  HsaHandle handle = 0;
  std::string product;
  DeviceModel model;
  uint32_t profile = 0;
  uint32_t compute_units = 0;
  uint32_t wave_size = 0;
  LaunchLimits limits;        ///< For a kernel that sets no bound and has no static shared memory.
  HsaHandle device_pool = 0;  ///< 0 for an APU with no memory of its own.
  HsaHandle kernarg_region = 0;
};

std::vector<HsaHandle> list_hsa_gpus(const HsaApi& hsa);

HsaAgent query_hsa_agent(const HsaApi& hsa, HsaHandle handle);

}  // namespace devbin
