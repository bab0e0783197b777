// The commands that the rules of a CMake project run.
#include <algorithm>

#include "build_tools/cli/cmake/build_tree.h"
#include "build_tools/cli/cmake/module_command.h"
#include "build_tools/cli/plan_json.h"
#include "build_tools/compile/build.h"
#include "build_tools/manifest/freshness.h"
#include "build_tools/module/prebuilt_images.h"
#include "support/mapped_file.h"

namespace devbin {
namespace {

/// Copies or compiles one image of the plan, into a directory that `devbin pack` reads. The images
/// are in hidden subdirectories, so that only those count which the manifest lists.
class CmakeImageCommand final : public CMakeModuleCommand {
 public:
  CmakeImageCommand() : CMakeModuleCommand(true) {}

  void declare(Flags& flags) override {
    CMakeModuleCommand::declare(flags);
    flags.option("--image", image_directory_, "The image's directory, with its job.json",
                 {.required = true});
  }

 private:
  void run_step(Toolchains& toolchains) override {
    output_ = directory_ / image_directory_;
    BuildPlan plan = read_plan(toolchains.map(), output_ / "job.json");
    ImageJob& job = plan.jobs.front();
    // The sources may have changed since the plan was made, and generated files exist now.
    PrebuiltImages prebuilt(toolchains.map(), call_.spec, &job.prebuilt_files);
    const PrebuiltMatch match = prebuilt.resolve(job);
    for (const auto& files : {match.inputs, prebuilt.listing_inputs(), call_.source_lists})
      depend_on(files);
    prebuilt.take(job, match, output_, manifest_);
    if (!job.is_prebuilt) compile(toolchains, plan);
    write_step_depfile(output_, output_ / kManifestName, inputs_);
    // Always written, because the build system reads its time.
    write_file(output_ / kManifestName, format_manifest(manifest_, output_));

    // An edit during this step is older than its output, so the build system would never notice it.
    const std::vector<std::string> changes = check_freshness(manifest_.images.front()).changes;
    if (changes.empty()) return;
    fs::remove(output_ / kManifestName);
    fail(Fault::kFailed, job.label(), " is already stale: ", join(changes, ", "), "; build again");
  }

  void depend_on(const std::vector<fs::path>& files) {
    std::ranges::copy(trees_.with_link_directories(files), std::back_inserter(inputs_));
  }

  void compile(Toolchains& toolchains, const BuildPlan& plan) {
    const ImageJob& job = plan.jobs.front();
    check_may_compile(call_.spec, plan.jobs);
    if (!job.prebuilt_files.empty()) log(concat(job.label(), ": from source (", job.reason, ")"));
    const BuildResult built =
        build_plan(toolchains, plan, output_ / ".built", {.with_manifest = false});
    manifest_ = built.manifest;
    manifest_.images[0].file.insert(0, ".built/");
    for (const RecordedFile& file : manifest_.images[0].inputs.files()) depend_on({file.path});
    std::ranges::copy(built.watched_files, std::back_inserter(inputs_));
    inputs_.push_back(search_variables_file(toolchains.options().work_directory));
    if (!has_own_options_) return;
    // An input from the future runs this step again in the next build, which may lack the options.
    write_file(inputs_.emplace_back(output_ / "recheck"), "");
    fs::last_write_time(inputs_.back(), fs::file_time_type::clock::now() + std::chrono::seconds(1));
  }

  std::string image_directory_;
  fs::path output_;
  Manifest manifest_;
  std::vector<fs::path> inputs_;
};

/// Rebuilds a module's PREBUILT_DIR. This needs a plan of its own, with every image from source.
class CmakeUpdateCommand final : public CMakeModuleCommand {
 public:
  CmakeUpdateCommand() : CMakeModuleCommand(true) {}

 private:
  void run_step(Toolchains& toolchains) override {
    call_.spec.prebuilt.mode = PrebuiltMode::kSource;
    std::vector<Request> wanted = requests(toolchains.map());
    std::erase_if(wanted,
                  [](const Request& request) { return is_always_compiled(request.target); });
    BuildPlan plan = make_plan(toolchains.map(), call_.spec, wanted, compiler_support(toolchains));
    std::erase_if(plan.jobs, [](const ImageJob& job) { return job.is_prebuilt; });  // From IMAGES.
    for (const std::string& note : plan.notes) log(note);
    const fs::path& directory = call_.spec.prebuilt.directory;
    build_plan(toolchains, plan, directory,
               {.amend_record = [&](ImageRecord& record) { trees_.make_portable(record); }});
    log(concat("'", directory.string(), "' is up to date"));
  }
};

/// Adds a module's sources to the project's compile_commands.json.
class CmakeCompileCommandsCommand final : public CMakeModuleCommand {
 public:
  CmakeCompileCommandsCommand() : CMakeModuleCommand(true) {}

  void declare(Flags& flags) override {
    CMakeModuleCommand::declare(flags);
    flags.option("--database", database_, "The file to add to", {.required = true});
  }

 private:
  void run_step(Toolchains& toolchains) override {
    const BuildPlan plan = read_plan(toolchains.map(), directory_ / "plan.json");
    add_compile_commands(database_, compile_commands_json(toolchains, plan),
                         directory_ / "compile_commands.receipt");
  }

  std::string database_;
};

/// Copies a pack's side files to the binaries that hold the pack.
class CmakeSideFilesCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.option("files", files_, "The side files, in the working directory", {});
    flags.option("--to", directories_, "A directory to copy them to", {});
    flags.option("--rule-output", output_, "The rule's first output", {.required = true});
  }

  void run(const TargetMap&) override {
    std::vector<fs::path> written(files_.begin(), files_.end());
    for (const fs::path directory : directories_) {
      for (const std::string& file : files_) {
        write_file_if_changed(written.emplace_back(directory / file), MappedFile(file).bytes());
      }
    }
    // A rule cannot have outputs in a target's directory. As inputs, deleted copies also rerun it.
    write_step_depfile(fs::current_path(), output_, written);
  }

 private:
  std::vector<std::string> files_;
  std::vector<std::string> directories_;
  std::string output_;
};

}  // namespace

const CommandInfo kCmakeImageCommand = {"cmake-image", make_command<CmakeImageCommand>};
const CommandInfo kCmakeUpdateCommand = {"cmake-update", make_command<CmakeUpdateCommand>};
const CommandInfo kCmakeCompileCommandsCommand = {"cmake-compile-commands",
                                                  make_command<CmakeCompileCommandsCommand>};
const CommandInfo kCmakeSideFilesCommand = {"cmake-side-files",
                                            make_command<CmakeSideFilesCommand>};

}  // namespace devbin
