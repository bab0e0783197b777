// Finds a clang that can build a target, the tools of the same LLVM, and what a ROCm installation
// adds to it: the device libraries and HIP's headers.
#pragma once

#include "build_tools/compile/toolchains.h"

namespace devbin {

struct Clang {
  ToolPlace place;
  std::string version;  ///< "22.1.8"; empty for the clang of an LLVM project that is not built yet.
  uint32_t major = 0;
  std::filesystem::path installed_directory;  ///< Of the real program, behind links and wrappers.
  std::vector<std::string> processors;        ///< Those that it knows, for the triple asked about.
  std::string problem;                        ///< Its own complaint, if it does not run.

  std::string description() const { return "clang " + version; }
  bool is_usable() const { return problem.empty(); }
  bool knows(const std::string& processor) const;
};

struct ClangSearch {
  std::optional<Clang> found;
  bool any_usable = false;  ///< Some clang can build for the triple, if not for this processor.
  std::string reason;       ///< If none is found: why, and how to fix it.
};

/// The first clang, in the order of docs/building.md, that knows the processor and has the tools.
ClangSearch find_clang(Toolchains& toolchains, const std::string& triple,
                       const std::string& processor, const std::vector<std::string>& tools = {});

/// Every distinct clang that is new enough or that does not run, in the same order.
std::vector<Clang> installed_clangs(Toolchains& toolchains);

/// The processors that the clang at `path` supports for a triple.
std::vector<std::string> clang_processors(Toolchains& toolchains, const fs::path& path,
                                          const std::string& triple);

/// Why find_llvm_tool() finds none: "has no ld.lld of its own release", or the tool's own
/// complaint.
std::string missing_tool_reason(Toolchains& toolchains, const Clang& clang,
                                const std::string& name);

/// "ld.lld", say, of the same LLVM release.
std::optional<std::filesystem::path> find_llvm_tool(Toolchains& toolchains, const Clang& clang,
                                                    const std::string& name);

inline constexpr std::string_view kHowToGetClang =
    "install clang and lld 19 or newer (Debian: apt install clang-22 lld-22), or name them with "
    "--llvm-tools-dir or --rocm-root";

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
