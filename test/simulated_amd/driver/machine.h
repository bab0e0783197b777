// The simulated machine, as simulator.py lays it out in the directory $SIMULATED_AMD.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace simulated_amd {

/// GPU n is KFD node n + 1, has this id plus n, and is /dev/dri/renderD(128 + n).
inline constexpr uint32_t kFirstGpuId = 4200;
inline constexpr int kFirstRenderMinor = 128;

std::filesystem::path machine_directory();
uint32_t gpu_count();
/// The first line of a file in the topology directory of GPU `gpu`.
std::string read_gpu_file(uint32_t gpu, const char* name);

/// For what the simulator cannot do. It must never pass for a result.
[[noreturn]] void give_up(const std::string& reason);

}  // namespace simulated_amd
