// What the searches for compilers share: the user's settings, and the answers that tools gave.
// clang.h, cuda.h, rocm.h and host_cc.h each find one kind.
#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "build_tools/compile/options.h"
#include "support/files.h"
#include "support/process.h"
#include "targets/target_map.h"

namespace devbin {

/// Where a tool or a root may be.
struct ToolPlace {
  std::filesystem::path path;
  std::string origin;  ///< What led there: "PATH", "CUDA_HOME", "--cuda-root".

  /// The user named it, so it is never skipped.
  bool is_explicit() const { return origin.starts_with("--"); }
};

/// Safe from any thread.
class Toolchains {
 public:
  /// Runs nothing and needs no compiler. `map` must outlive it.
  Toolchains(const TargetMap& map, ToolchainOptions options);

  const TargetMap& map() const { return map_; }
  const ToolchainOptions& options() const { return options_; }
  const std::filesystem::path& work_directory();

  /// Throws for a setting that names what is not there, whether or not this build needs it.
  void check_options() const;

  /// The program that `--tool NAME=PATH` names.
  std::optional<std::filesystem::path> named_tool(const std::string& name) const;
  bool clang_is_off() const;

  /// What a tool prints about itself. It is run once, until its file or `context` changes.
  std::string ask(const CommandLine& command, const std::string& context = "") {
    return probe(command, context).output;
  }
  /// The same with the exit status. A program that cannot start has status 127. Failures are not
  /// cached on disk.
  ProcessResult probe(const CommandLine& command, const std::string& context = "");

  /// The clang programs in a directory: the plain name, then versioned ones, the newest first.
  std::vector<std::filesystem::path> clangs_in(const std::filesystem::path& directory);

 private:
  const TargetMap& map_;
  ToolchainOptions options_;
  std::once_flag work_directory_once_;
  std::filesystem::path work_directory_;
  std::optional<TemporaryDirectory> temporary_work_directory_;
  std::map<std::string, std::string> tools_;
  std::mutex mutex_;
  std::map<std::pair<CommandLine, std::string>, ProcessResult> answers_;
  std::map<std::filesystem::path, std::vector<std::filesystem::path>> clangs_;
};

/// The places that those of the environment variables name which are set.
std::vector<ToolPlace> places_in_variables(std::initializer_list<const char*> variables);

/// What lies in `directory` under `prefix` and a version ("/opt", "rocm-"), the newest first.
std::vector<std::filesystem::path> versioned_entries(const std::filesystem::path& directory,
                                                     std::string_view prefix);

/// "'/usr/bin/cc' does not work (status 1): " and what the program said.
std::string complaint(const std::filesystem::path& program, const ProcessResult& result);

/// The digits and dots that follow `marker` in a tool's answer; empty where it is not there.
std::string version_after(std::string_view answer, std::string_view marker);

}  // namespace devbin
