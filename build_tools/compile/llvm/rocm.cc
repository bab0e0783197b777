#include "build_tools/compile/llvm/rocm.h"

#include <algorithm>

#include "support/error.h"
#include "support/files.h"

namespace devbin {
namespace {

std::vector<ToolPlace> all_rocm_roots(const ToolchainOptions& options, const Clang& clang) {
  std::vector<ToolPlace> roots = stated_rocm_roots(options);
  // ROCm keeps clang in bin, llvm/bin or lib/llvm/bin.
  fs::path root = clang.installed_directory;
  for (int level = 0; level < 3 && root.has_relative_path(); ++level) {
    root = root.parent_path();
    roots.push_back({root, "beside clang"});
  }
  std::ranges::copy(places_in_variables({"CONDA_PREFIX"}), std::back_inserter(roots));
  std::ranges::copy(default_rocm_roots(), std::back_inserter(roots));
  roots.push_back({"/usr", "a default location"});
  return roots;
}

}  // namespace

std::vector<ToolPlace> stated_rocm_roots(const ToolchainOptions& options) {
  if (!options.rocm_root.empty()) return {{options.rocm_root, "--rocm-root"}};
  return places_in_variables({"ROCM_PATH", "ROCM_HOME", "ROCM_ROOT", "HIP_PATH"});
}

std::vector<ToolPlace> default_rocm_roots() {
  std::vector<ToolPlace> roots = {{"/opt/rocm", "a default location"}};
  for (const fs::path& root : versioned_entries("/opt", "rocm-")) {
    roots.push_back({root, "a default location"});
  }
  return roots;
}

std::optional<ToolPlace> find_device_libs(const ToolchainOptions& options, const Clang& clang,
                                          const std::string& library) {
  std::vector<ToolPlace> roots = {{options.device_libs, "--device-libs-dir"}};
  if (options.device_libs.empty()) {
    roots = places_in_variables({"HIP_DEVICE_LIB_PATH", "DEVICE_LIB_PATH"});
    std::ranges::copy(all_rocm_roots(options, clang), std::back_inserter(roots));
  }
  for (const ToolPlace& root : roots) {
    for (const std::string& below : std::initializer_list<std::string>{
             "", "amdgcn/bitcode", "lib/amdgcn/bitcode", "lib64/amdgcn/bitcode",
             "lib/x86_64-linux-gnu/amdgcn/bitcode", "lib/aarch64-linux-gnu/amdgcn/bitcode",
             concat("lib/clang/", clang.major, "/lib/amdgcn/bitcode"),
             concat("lib/clang/", clang.major, "/amdgcn/bitcode")}) {
      if (fs::exists(root.path / below / library)) return ToolPlace{root.path / below, root.origin};
    }
  }
  if (options.device_libs.empty()) return std::nullopt;
  fail(Fault::kNoToolchain, "--device-libs-dir: '", options.device_libs, "' has no ", library);
}

std::optional<ToolPlace> find_hip_root(const ToolchainOptions& options, const Clang& clang) {
  for (const ToolPlace& root : all_rocm_roots(options, clang)) {
    if (fs::exists(root.path / "include/hip/hip_runtime.h")) return root;
  }
  return std::nullopt;
}

}  // namespace devbin
