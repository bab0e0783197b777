// What a Compiler works with while it builds one image.
//
// Each build is first rehearsed: nothing runs, no file is written, and what is read is empty. The
// commands of the rehearsal are what --dry-run prints, and what tells that an image is up to date.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "build_tools/module/plan.h"

namespace devbin {

class StepRunner;

struct Step {
  CommandLine command;
  /// For a step that reads one source: what an editor should take as that source's command.
  fs::path source;
  CommandLine editor_command;
  bool launchable = false;  ///< An ordinary compile, before which the user's launcher may stand.
  std::vector<std::string> variables;  ///< "NAME=VALUE", set for this step only.
  fs::path depfile;                    ///< Where it lists the files that it read, if it does.
  /// Prints the compiler's own include directories, whose headers are not watched.
  CommandLine search_list;
};

/// What a build did, or would do.
struct BuildTrace {
  std::vector<Step> steps;
  std::string written;  ///< The text of the files that devbin wrote for the steps.
  std::vector<std::string> tools;
  std::set<fs::path> project_files;
  /// Existing files that the user's options name. They are inputs, unless the build writes them.
  std::set<fs::path> named_files;
  std::set<fs::path> system_headers;  ///< They are not watched.
  std::set<fs::path> toolchain_files;
};

class ImageBuild {
 public:
  /// With no runner, it is a rehearsal.
  ImageBuild(Toolchains& toolchains, const ImageJob& job, std::string emit, fs::path directory,
             StepRunner* runner);

  Toolchains& toolchains() const { return toolchains_; }
  const ImageJob& job() const { return job_; }
  const std::string& emit() const { return emit_; }
  bool is_rehearsal() const { return runner_ == nullptr; }
  const BuildTrace& trace() const { return trace_; }

  /// Intermediate files.
  fs::path file(const std::string& name) const { return directory_ / name; }
  fs::path file_for(size_t source, const std::string& extension) const;
  std::string read(const fs::path& file) const;
  fs::path write(const fs::path& file, const std::string& text);

  /// Steps that do not depend on each other.
  void run(std::vector<Step> steps);
  void run(CommandLine command) { run({Step{std::move(command)}}); }
  /// Returns a failure to the caller. A rehearsal succeeds.
  ProcessResult try_run(const CommandLine& command);

  /// A program or a library that shapes the image, and its name in the manifest, if it has one.
  void uses(const fs::path& file, const std::string& description = "");
  void depends_on(const fs::path& project_file);
  void may_depend_on(const fs::path& named_file);
  /// Headers below it are not the project's, although a compiler lists them.
  void add_toolchain_directory(const fs::path& directory);

 private:
  Toolchains& toolchains_;
  const ImageJob& job_;
  std::string emit_;
  fs::path directory_;
  StepRunner* runner_;
  std::vector<fs::path> toolchain_directories_;
  std::set<fs::path> written_files_;
  BuildTrace trace_;
};

/// "sm_90", or "sm_90 (tile64)".
std::string job_title(const ImageJob& job);

}  // namespace devbin
