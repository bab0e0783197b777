#include "build_tools/compile/survey.h"

#include <utility>

#include "build_tools/compile/llvm/rocm.h"
#include "build_tools/vendors/host/host_cc.h"
#include "build_tools/vendors/nvidia/cuda.h"
#include "support/error.h"
#include "support/files.h"
#include "support/text.h"
#include "targets/amdgpu.h"
#include "targets/nvidia.h"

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
          concat("for AMD targets it ", missing_tool_reason(toolchains, clang, "ld.lld"),
                 " (Debian: apt install lld-", clang.major, ")");
    }
    append(report.targets, targets_where(map.vendor<NvidiaVendor>(), [&](const Target& one) {
             return one.format == "ptx" && for_nvidia.at(i).knows(one.processor);
           }));
    all.push_back(report);
  }
  for (const Clang& clang : broken_clangs(toolchains)) {
    all.push_back({"LLVM", "", clang.place.path, clang.place.origin, {}, clang.problem, true});
  }
  if (for_amd.empty()) {
    all.push_back({.name = "LLVM", .advice = concat("for AMD targets, ", kHowToGetClang)});
    return;
  }
  const auto hip = find_hip_root(toolchains.options(), for_amd.front());
  all.push_back(hip ? ToolchainReport{"HIP headers", "", hip->path / "include", hip->origin}
                    : ToolchainReport{.name = "HIP headers",
                                      .advice = concat("for .hip sources, ", kHowToGetHipHeaders)});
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

/// nvcc accepts only some host compilers, so it is given an empty source.
std::string nvcc_problem(Toolchains& toolchains, const CudaToolkit& toolkit) {
  const std::optional<fs::path> nvcc = find_cuda_tool(toolchains, toolkit, "nvcc");
  if (!nvcc) return concat("it has no nvcc; for CUDA C++, ", kHowToGetCuda);
  cuda_tool_version(toolchains, *nvcc);
  CommandLine command = nvcc_command(toolchains, *nvcc, {});
  append(command, {"-E", "-x", "cu", "/dev/null", "-o", "/dev/null"});
  const ProcessResult result = run_process(command);
  return result.status == 0 ? "" : complaint(*nvcc, result);
}

ToolchainReport report_cuda(const TargetMap& map, Toolchains& toolchains) {
  const std::optional<CudaToolkit> toolkit = find_cuda(toolchains);
  if (!toolkit) return {.name = "CUDA", .advice = concat("for cubins, ", kHowToGetCuda)};
  const std::string problem = nvcc_problem(toolchains, *toolkit);
  const bool has_nvcc = problem.empty();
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
          problem};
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
  const auto add = [&](const std::string& name, const auto& make_report) {
    try {
      reports.push_back(make_report());
    } catch (const Failure& failure) {
      if (failure.fault() != Fault::kNoToolchain) throw;
      reports.push_back({.name = name, .advice = failure.what(), .is_unusable = true});
    }
  };
  add("CUDA", [&] { return report_cuda(map, toolchains); });
  add("C compiler", [&] { return report_host_cc(toolchains); });
  return reports;
}

}  // namespace devbin
