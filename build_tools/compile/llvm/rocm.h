// Finds what a ROCm installation adds to clang: the device libraries and HIP's headers.
#pragma once

#include "build_tools/compile/llvm/clang.h"

namespace devbin {

/// The root that the user named, or else those of ROCM_PATH and similar variables.
std::vector<ToolPlace> stated_rocm_roots(const ToolchainOptions& options);
std::vector<ToolPlace> default_rocm_roots();

/// The bitcode library that tells the others which processor they run on.
inline std::string isa_library(const std::string& processor) {
  return "oclc_isa_version_" + processor.substr(3) + ".bc";
}

/// The first directory of ROCm's bitcode libraries that holds `library`.
std::optional<ToolPlace> find_device_libs(const ToolchainOptions& options, const Clang& clang,
                                          const std::string& library);

/// The first root with include/hip/hip_runtime.h.
std::optional<ToolPlace> find_hip_root(const ToolchainOptions& options, const Clang& clang);

inline constexpr std::string_view kHowToGetDeviceLibs =
    "install rocm-device-libs (from ROCm, Debian or conda-forge), and name it with "
    "--device-libs-dir or "
    "HIP_DEVICE_LIB_PATH";

inline constexpr std::string_view kHowToGetHipHeaders =
    "install them (ROCm: hip-dev; Debian: libamdhip64-dev), or name their root with --rocm-root or "
    "ROCM_PATH";

}  // namespace devbin
