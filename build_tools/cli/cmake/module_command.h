// The base of the unlisted commands behind devbin_add_kernels() and devbin_add_module(). Each runs
// in the directory of the CMakeLists.txt, on the arguments of one call.
#pragma once

#include "build_tools/cli/cmake/build_tree.h"
#include "build_tools/cli/cmake/call.h"
#include "build_tools/cli/command.h"
#include "build_tools/compile/compiler.h"

namespace devbin {

class CMakeModuleCommand : public Command {
 public:
  void declare(Flags& flags) override;
  void run(const TargetMap& map) final;

 protected:
  explicit CMakeModuleCommand(bool is_evaluated) : stage_{.is_evaluated = is_evaluated} {}
  virtual void run_step(Toolchains& toolchains) = 0;

  /// Empty for a module of prebuilt images that names no targets: it takes them all.
  std::vector<Request> requests(const TargetMap& map) const;
  /// Reads a plan from the configure step, and fills in the settings as CMake has evaluated them.
  BuildPlan read_plan(const TargetMap& map, const fs::path& file) const;
  /// The directory of one image's job, depfile and manifest, relative to `directory_`.
  static std::string image_directory_name(const ImageJob& job);
  void log(std::string_view line) const;

  CallStage stage_;
  CMakeArgs call_;
  ProjectTrees trees_;
  fs::path directory_;  ///< The module's own, in the build tree.
  std::string library_;
  std::string module_;
  /// The build's environment adds compiler options that the configure step did not have.
  bool has_own_options_ = false;

 private:
  void read_call();

  std::string directory_text_;
  std::string default_mode_ = "auto";
  std::string default_targets_;
  std::vector<std::string> host_options_;
  ToolchainOptions toolchain_options_;
};

}  // namespace devbin
