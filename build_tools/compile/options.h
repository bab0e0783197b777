// What a user says about the compilers. None of it makes a prebuilt image stale.
#pragma once

#include <string>
#include <vector>

namespace devbin {

struct ToolchainOptions {
  std::string kind = "auto";  ///< Where LLVM comes from: or "rocm", "llvm-tools", "llvm-project".
  std::string rocm_root;
  std::string llvm_tools;  ///< The directory that holds clang and ld.lld.
  std::string cuda_root;
  std::vector<std::string> cuda_roots_for;  ///< "SELECTORS=DIR": a toolkit for those targets.
  /// "NAME=PATH", for clang, ld.lld, clang-offload-bundler, nvcc, ptxas, nvlink, fatbinary, cc (the
  /// C compiler for `host`) or nvcc-host (nvcc's C++ compiler). "clang=none" stands for a machine
  /// that has no clang.
  std::vector<std::string> tools;
  std::string resource_directory;  ///< clang's own headers lie in its include/.
  std::string device_libs;         ///< Holds ROCm's ocml.bc, there or in a usual subdirectory.
  std::string launcher;            ///< A command, as split_words() reads it, put before compilers.
  /// Holds what tools answered, devbin's headers, and what tells that an image is up to date.
  /// Any number of builds may share it. Empty: a directory in the user's cache.
  std::string work_directory;

  bool operator==(const ToolchainOptions&) const = default;
};

}  // namespace devbin
