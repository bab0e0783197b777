// What `bazel run NAME.update_prebuilt` runs: it copies the images that Bazel has built into the
// source tree.
#include <algorithm>

#include "build_tools/cli/command.h"
#include "build_tools/compile/build.h"
#include "support/paths.h"
#include "support/report.h"

namespace devbin {
namespace {

/// The actions' manifests lead into the execution root, which has the layout of the workspace.
void move_inputs(InputSet& inputs, const fs::path& root, const fs::path& workspace) {
  const auto move = [&](fs::path& path) {
    if (const auto below = path_below(root, path)) path = logical_path(workspace / *below);
  };
  std::ranges::for_each(inputs.sources, move, &RecordedFile::path);
  std::ranges::for_each(inputs.headers, move, &RecordedFile::path);
  std::ranges::for_each(inputs.include_directories, move);
  std::ranges::for_each(inputs.shadowing_headers, move);
}

class BazelUpdateCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.option("outputs", outputs_, "The actions' directories, among the runfiles", {});
    flags.option("--bin-dir", bin_directory_, "Where they are below the execution root",
                 {.required = true});
    flags.option("--to", directory_, "The directory, relative to the workspace",
                 {.required = true});
  }

  void run(const TargetMap& /*map*/) override {
    const fs::path workspace = environment_variable("BUILD_WORKSPACE_DIRECTORY");
    if (workspace.empty()) fail(Fault::kUsage, "start this target with `bazel run`");
    const fs::path directory = workspace / directory_;
    const DirectoryLock lock(directory);
    const Manifest before = read_manifest(directory).value_or(Manifest{});
    Manifest manifest;
    StagedFiles staged(directory);
    for (const fs::path output : outputs_) {
      const fs::path real = fs::canonical(output / kManifestName).parent_path();
      fs::path root = real;
      for ([[maybe_unused]] const fs::path& part : bin_directory_ / output)
        root = root.parent_path();
      Manifest part = read_manifest(real).value_or(Manifest{});
      for (ImageRecord& record : part.images) {
        move_inputs(record.inputs, root, workspace);
        staged.add(directory / record.file, read_file(real / record.file));
        manifest.images.push_back(std::move(record));
      }
      std::ranges::move(part.substitutions, std::back_inserter(manifest.substitutions));
    }
    stage_manifest(directory, before, manifest, staged);
    std::vector<fs::path> inputs;
    for (const ImageRecord& record : manifest.images) {
      for (const RecordedFile& file : record.inputs.files()) inputs.push_back(file.path);
    }
    check_inputs_survive(inputs, staged);
    staged.commit();
    print_line(concat("'", directory_, "' is up to date"));
  }

 private:
  std::vector<std::string> outputs_;
  std::string bin_directory_;
  std::string directory_;
};

}  // namespace

const CommandInfo kBazelUpdateCommand = {"bazel-update", make_command<BazelUpdateCommand>};

}  // namespace devbin
