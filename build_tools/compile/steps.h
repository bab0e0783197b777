// The steps that build one image. Compilers return them as data, which `--dry-run` prints, the
// cache hashes and the executor runs.
#pragma once

#include <functional>
#include <map>

#include "build_tools/compile/toolchains.h"
#include "build_tools/module/module_spec.h"

namespace devbin {

class StepExecutor;

/// An image, or in its place the assembly (PTX for NVIDIA) or the LLVM IR as text.
enum class Emit { kImage, kIsa, kLlvm };

struct Step {
  CommandLine command;
  std::string tool;  ///< The program's name and version for the manifest, if it generates code.
  std::vector<std::string> variables;     ///< "NAME=VALUE", set for this step only.
  std::map<fs::path, std::string> files;  ///< devbin writes these before the step runs.

  /// Set for a step that compiles one source. The user's launcher is put before such a step.
  fs::path source;
  CommandLine editor_command;  ///< For compile_commands.json.

  fs::path depfile;  ///< Where it lists the files that it read, if it does.
  CommandLine
      search_list;  ///< Prints the compiler's own include directories, which are not watched.
  std::vector<fs::path> toolchain_directories;  ///< Headers in these are not the project's.
  std::vector<fs::path> toolchain_files;        ///< Libraries and helper programs.
  std::vector<fs::path> project_files;          ///< Inputs that no depfile lists.
  std::vector<fs::path>
      named_files;  ///< Files that its options name: inputs, unless it writes them.

  /// Returns a hint for the output of a failed run, or nothing.
  std::string (*explain)(std::string_view output) = nullptr;

  /// If the job's twin has a step with the same key, only one of them runs, and the other gets a
  /// copy of `output`. The key may leave out the DEVBIN_TARGET macros: a source that mentions them
  /// is never shared.
  std::string share_key;
  fs::path output;
};

/// Steps that do not depend on each other.
struct Stage {
  std::vector<Step> steps;
  /// If set, it runs in their place, because the real steps depend on what earlier stages wrote. It
  /// may, for example, link a math library that a source turns out to call.
  std::function<void(StepExecutor&)> run;
};

/// Throws kFailed if the vendor's tools reject a finished image.
using ImageCheck = std::function<void(StepExecutor&, const std::string& image)>;

struct ImageSteps {
  std::vector<Stage> stages;
  fs::path output;
  ImageCheck check;
  fs::path metadata;  ///< Where a producer writes JSON about the image, if it does.
};

/// What a compiler needs to make the steps of one image.
struct CompileContext {
  Toolchains& toolchains;
  const ImageJob& job;
  Emit emit;
  fs::path directory;  ///< For intermediate files.

  fs::path source(size_t index) const { return job.settings["SOURCES"][index]; }
  fs::path file(const std::string& name) const { return directory / name; }
  fs::path file_for(size_t index, const std::string& extension) const;

  /// The directory that holds devbin/kernel.h, written out from the tool's own copy.
  fs::path kernel_headers() const;
  /// -I for devbin's headers and the user's, then -D for the target's macros and the user's.
  CommandLine preprocessor_flags(uint32_t wave_size) const;
  /// Keeps the directories of `source`, as it is spelled for the compiler, and of the headers out
  /// of
  /// __FILE__ and debug information, and lists the headers that were read in `depfile`.
  CommandLine path_flags(const fs::path& source, const fs::path& depfile) const;
  /// C++ to compile after a C++ source, for the INSTANTIATE setting; usually empty.
  std::string template_instances(size_t index) const;
  /// A step for a source, with no command yet. `verbose_compiler` has `-v` and a language, and none
  /// of the user's options.
  Step source_step(size_t index, CommandLine verbose_compiler) const;
};

}  // namespace devbin
