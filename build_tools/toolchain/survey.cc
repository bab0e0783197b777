#include "build_tools/toolchain/survey.h"

#include <utility>

#include "build_tools/system/files.h"
#include "build_tools/toolchain/cuda.h"
#include "build_tools/toolchain/host_cc.h"
#include "build_tools/toolchain/rocm.h"
#include "targets/amdgpu.h"
#include "targets/nvidia.h"
#include "targets/text.h"

namespace devbin {
namespace {

std::vector<std::string> targets_where(const Vendor& vendor, const auto& holds) {
  std::vector<std::string> names;
  for (const Target& target : vendor.targets()) {
    if (holds(target)) names.push_back(target.name);
  }
  return names;
}

void report_clangs(const TargetMap& map, Toolchains& toolchains,
                   std::vector<ToolchainReport>& all) {
  const std::vector<Clang> for_amd = usable_clangs(toolchains, kAmdgpuTriple);
  const std::vector<Clang> for_nvidia = usable_clangs(toolchains, kNvptxTriple);
  for (size_t i = 0; i < for_amd.size(); ++i) {
    const Clang& clang = for_amd[i];
    ToolchainReport report{"LLVM", clang.version, clang.place.path, clang.place.origin};
    if (find_llvm_tool(toolchains, clang, "ld.lld")) {
      report.targets = targets_where(map.vendor<AmdgpuVendor>(),
                                     [&](const Target& one) { return clang.knows(one.name); });
    } else {
      report.advice =
          concat("AMD targets need its linker too (Debian: apt install lld-", clang.major, ")");
    }
    append(report.targets, targets_where(map.vendor<NvidiaVendor>(), [&](const Target& one) {
             return one.format == "ptx" && for_nvidia.at(i).knows(one.processor);
           }));
    all.push_back(report);
  }
  if (for_amd.empty()) {
    all.push_back({.name = "LLVM", .advice = concat("for AMD targets, ", kHowToGetClang)});
    return;
  }
  const auto libraries = find_device_libs(toolchains.options(), for_amd.front(), "ocml.bc");
  ToolchainReport& report = all.emplace_back(ToolchainReport{"ROCm device libraries"});
  if (!libraries) {
    report.advice = concat("for math and HIP on AMD targets, ", kHowToGetDeviceLibs);
    return;
  }
  report.path = libraries->path;
  report.origin = libraries->origin;
  report.targets = targets_where(map.vendor<AmdgpuVendor>(), [&](const Target& one) {
    return fs::exists(libraries->path / isa_library(one.processor));
  });
}

ToolchainReport report_cuda(const TargetMap& map, Toolchains& toolchains) {
  const std::optional<CudaToolkit> toolkit = find_cuda(toolchains);
  if (!toolkit) return {.name = "CUDA", .advice = concat("for cubins, ", kHowToGetCuda)};
  const bool has_nvcc = find_cuda_tool(toolchains, *toolkit, "nvcc").has_value();
  return {"CUDA",
          toolkit->version,
          toolkit->root.path,
          toolkit->root.origin,
          targets_where(map.vendor<NvidiaVendor>(),
                        [&](const Target& one) {
                          NvidiaName name = *parse_nvidia_name(one.name);
                          return (!std::exchange(name.ptx, false) || has_nvcc) &&
                                 toolkit->knows(name.text());
                        }),
          has_nvcc ? "" : concat("it has no nvcc; for CUDA C++, ", kHowToGetCuda)};
}

ToolchainReport report_host_cc(Toolchains& toolchains) {
  const std::optional<HostCc> cc = find_host_cc(toolchains);
  if (!cc) return {.name = "C compiler", .advice = concat("for host, ", kHowToGetHostCc)};
  return {"C compiler", cc->version, cc->command.front(), cc->origin, {"host"}};
}

}  // namespace

std::vector<ToolchainReport> survey_toolchains(const TargetMap& map, Toolchains& toolchains) {
  toolchains.check_options();
  std::vector<ToolchainReport> reports;
  report_clangs(map, toolchains, reports);
  reports.push_back(report_cuda(map, toolchains));
  reports.push_back(report_host_cc(toolchains));
  return reports;
}

}  // namespace devbin
