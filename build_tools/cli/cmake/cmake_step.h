// What the unlisted commands behind devbin_add_kernels() and devbin_add_module() have in common.
// Each runs in the directory of the CMakeLists.txt, on the arguments of one call.
#pragma once

#include "build_tools/cli/cmake/project_trees.h"
#include "build_tools/cli/command.h"
#include "build_tools/module/image_choice.h"

namespace devbin {

class CmakeStep : public Command {
 public:
  void declare(Flags& flags) override;
  void run(const TargetMap& map) final;

 protected:
  explicit CmakeStep(bool is_evaluated) : stage_{.is_evaluated = is_evaluated} {}
  virtual void run_step(const TargetMap& map, Toolchains& toolchains) = 0;

  /// Empty for a module of ready images that names no targets: it takes them all.
  std::vector<Request> requests(const TargetMap& map) const;
  /// The directory that holds one image and its manifest, below `directory_`.
  static std::string image_directory_name(const ImageJob& job);
  /// Where ready images lie in that directory.
  static constexpr std::string_view kTakenDirectory = ".taken/";
  fs::path variables_file() const;
  /// Writes a line of the log.
  void say(std::string_view line) const;

  CallStage stage_;
  Call call_;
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
