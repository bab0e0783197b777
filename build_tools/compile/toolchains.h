// What the searches for compilers share: the user's options, and the cached output of tools.
#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "support/files.h"
#include "support/process.h"
#include "targets/target_map.h"

namespace devbin {

/// What a user says about the compilers. None of it makes a prebuilt image stale.
struct ToolchainOptions {
  std::string kind = "auto";  ///< Where LLVM comes from: or "rocm", "llvm-tools", "llvm-project".
  std::string rocm_root;
  std::string llvm_tools;  ///< The directory that holds clang and ld.lld.
  std::string cuda_root;
  std::vector<std::string> cuda_roots_for;  ///< "SELECTORS=DIR": a toolkit for those targets.
  /// "NAME=PATH", with a name from Compiler::tool_names(). "clang=none" hides every clang.
  std::vector<std::string> tools;
  std::string resource_directory;  ///< clang's own headers are in its include/.
  std::string device_libs;         ///< Holds ROCm's ocml.bc, there or in a usual subdirectory.
  std::string launcher;            ///< A command, as split_words() reads it, put before compilers.
  /// Holds the cached output of tools, devbin's headers, and the stamps of images.
  /// Any number of builds may share it. Empty: a directory in the user's cache.
  std::string work_directory;

  bool operator==(const ToolchainOptions&) const = default;
};

/// Where a tool or a root may be.
struct ToolPlace {
  std::filesystem::path path;
  std::string origin;  ///< How it was found: "PATH", "CUDA_HOME", "--cuda-root".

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

  /// Throws for an option that names a missing path, even if this build does not need it.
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

/// The environment variables that the searches for compilers read.
std::vector<std::string> compiler_search_variable_names();

/// Paths from these environment variables; unset ones are skipped.
std::vector<ToolPlace> places_in_variables(std::initializer_list<const char*> variables);

/// The entries of `directory` named `prefix` and a version ("/opt", "rocm-"), the newest first.
std::vector<std::filesystem::path> versioned_entries(const std::filesystem::path& directory,
                                                     std::string_view prefix);

/// "'/usr/bin/cc' does not work (status 1): " and what the program said.
std::string complaint(const std::filesystem::path& program, const ProcessResult& result);

/// The digits and dots that follow `marker` in a tool's output; empty if there is no marker.
std::string version_after(std::string_view answer, std::string_view marker);

}  // namespace devbin
