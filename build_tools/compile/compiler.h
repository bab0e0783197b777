// How one vendor's images are built. Shared code calls this, and never tests a vendor's name.
#pragma once

#include <span>

#include "build_tools/compile/steps.h"
#include "build_tools/module/plan.h"

namespace devbin {

struct Clang;

/// One entry of `devbin doctor`.
struct ToolchainReport {
  std::string name;                  ///< "LLVM", "CUDA", "ROCm device libraries", "C compiler".
  std::string version;               ///< Empty if it has none.
  std::string path;                  ///< Empty if it is missing.
  std::string origin;                ///< How it was found: "PATH", "CUDA_HOME", "--cuda-root".
  std::vector<std::string> targets;  ///< The targets in the map that it can build.
  std::string advice;                ///< What is missing, and how to get it; else empty.
  bool is_unusable = false;          ///< It is installed, and `advice` says why it does not work.
};

/// The result of `devbin targets --check`.
struct MapCheck {
  std::vector<std::string> compared;  ///< The tools that were asked: "clang 22.1.8".
  std::string missing_rows;           ///< TOML for the processors that they know and the map lacks.
};

/// Only the first two functions are required.
class Compiler {
 public:
  virtual ~Compiler() = default;

  /// Throws kNoToolchain if the compiler is missing altogether, and kUsage for a wrong setting.
  virtual std::optional<Unsupported> find_unsupported(Toolchains& toolchains,
                                                      const ImageJob& job) const = 0;
  virtual ImageSteps steps(const CompileContext& context) const = 0;

  /// The check for an image that a producer wrote.
  virtual ImageCheck producer_check(const CompileContext& /*context*/) const { return {}; }
  /// The extension for `--emit isa`; empty if the vendor has neither that form nor LLVM IR.
  virtual std::string isa_extension() const { return ""; }
  /// The step that puts the jobs' images, which are in `directory`, into the vendor's container. It
  /// sets `output` to `stem` and the container's extension.
  virtual std::optional<Step> container_step(Toolchains& /*toolchains*/,
                                             std::span<const ImageJob> /*jobs*/,
                                             const fs::path& /*directory*/,
                                             const fs::path& /*stem*/) const {
    return std::nullopt;
  }

  /// The library that a process must preload to run images that were built with CHECKED.
  virtual std::string sanitizer_library(Toolchains& /*toolchains*/) const { return ""; }

  /// The names that `--tool NAME=PATH` accepts for this vendor.
  virtual std::vector<std::string> tool_names() const { return {}; }
  /// Adds the vendor's targets that this clang can build to its report.
  virtual void describe_clang(Toolchains& /*toolchains*/, const Clang& /*clang*/,
                              ToolchainReport& /*report*/) const {}
  /// Adds the vendor's own toolchains. If it throws kNoToolchain, the last one added is unusable.
  virtual void add_reports(Toolchains& /*toolchains*/,
                           std::vector<ToolchainReport>& /*reports*/) const {}
  virtual void check_map(Toolchains& /*toolchains*/, MapCheck& /*check*/) const {}
};

/// The vendor's compiler; null if it has none.
const Compiler* vendor_compiler(const Target& target);

/// The steps of the job's producer, or else of its vendor's compiler.
ImageSteps steps_for(const CompileContext& context);

CompilerSupport compiler_support(Toolchains& toolchains);

/// One report for each toolchain that is found, and one for each kind that is not.
std::vector<ToolchainReport> toolchain_reports(Toolchains& toolchains);

/// Throws kNoToolchain if there is no compiler to compare the map with.
MapCheck check_map(Toolchains& toolchains);

}  // namespace devbin
