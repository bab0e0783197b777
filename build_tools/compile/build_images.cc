#include "build_tools/compile/build_images.h"

#include <fmt/core.h>

#include <atomic>
#include <chrono>

#include "build_tools/compile/compiler.h"
#include "build_tools/compile/stamp.h"
#include "build_tools/compile/step_runner.h"
#include "build_tools/prebuilt/namesakes.h"
#include "build_tools/system/content_hash.h"
#include "build_tools/system/file_identity.h"
#include "build_tools/system/folder_lock.h"
#include "build_tools/system/paths.h"
#include "build_tools/system/report.h"

namespace devbin {
namespace {

/// Files that are all written before any takes its place, so that a full disk changes none. They
/// wait in a hidden folder, since there may be more of them than a process can keep open.
class StagedFiles {
 public:
  explicit StagedFiles(fs::path folder) : folder_(std::move(folder)) {}

  void add(const fs::path& file, std::string_view bytes) {
    if (fs::is_directory(file)) fail(Fault::kUsage, "'", file.string(), "' is a folder; move it");
    if (!staging_) staging_.emplace(folder_);
    files_.push_back(file);
    write_file(staged(file), bytes);
  }

  void commit() const {
    for (const fs::path& file : files_) fs::create_directories(file.parent_path());
    for (const fs::path& file : files_) fs::rename(staged(file), file);
  }

 private:
  fs::path staged(const fs::path& file) const {
    return staging_->path() / file.lexically_relative(folder_);
  }

  fs::path folder_;
  std::optional<TemporaryFolder> staging_;
  std::vector<fs::path> files_;
};

/// One image on its way into the output folder.
///
/// Each output has a folder of its own below the work folder. That holds its stamp, its
/// intermediate files, and the finished image until every other one is finished too.
class PendingImage {
 public:
  PendingImage(Toolchains& toolchains, const ImageJob& job, const fs::path& folder,
               const BuildOptions& options)
      : toolchains_(toolchains), job_(job), options_(options), output_(folder / job.file()) {
    if (options.emit != "bin") {
      const std::string isa = compiler_for(job).isa_extension();
      if (isa.empty()) {
        fail(Fault::kUsage, job_title(job), " has no form but its image; leave out --emit ",
             options.emit, ", or the target");
      }
      output_.replace_extension(options.emit == "isa" ? isa : ".ll");
    }
    const std::string name = content_hash(settled_path(output_).native()).substr(0, 16);
    state_ = toolchains.work_folder() / "images" / name;
    steps_ = options.keep_intermediates
                 ? settled_path(folder / ".intermediates" / job.file()).replace_extension()
                 : state_ / "steps";
  }

  BuildTrace rehearse() const {
    for (const fs::path& source : job_.settings.sources) {
      if (!fs::is_regular_file(source)) {
        fail(Fault::kBadInput, "the source '", source.string(), "' ",
             fs::exists(source) ? "is not a file" : "does not exist");
      }
    }
    ImageBuild rehearsal(toolchains_, job_, options_.emit, steps_, nullptr);
    compiler_for(job_).build(rehearsal);
    return rehearsal.trace();
  }

  void bring_up_to_date(StepRunner& runner) {
    const std::string key = key_of(rehearse());
    const FolderLock lock(state_);
    const std::optional<Stamp> stamp = read_current_stamp(state_ / "stamp", key);
    if (stamp && fs::exists(state_ / "namesakes") &&
        read_file(state_ / "namesakes") == list_namesakes(stamp->image)) {
      result_ = stamp->image;
      if (fs::exists(output_) && file_hash(output_) == result_.hash) return;
      if (fs::exists(state_ / "finished")) {
        bytes_ = read_file(state_ / "finished");
        return;
      }
    }
    build(runner, key);
  }

  BuiltImage result() const {
    BuiltImage result = result_;
    result.path = output_;
    result.rebuilt = bytes_.has_value();
    return result;
  }

  void stage(StagedFiles& files) const {
    if (bytes_) files.add(output_, *bytes_);
  }

  void drop_finished_copy() const {
    if (bytes_) fs::remove(state_ / "finished");
  }

  const fs::path& output() const { return output_; }

 private:
  std::string key_of(const BuildTrace& trace) const {
    std::string key = concat(file_identity("/proc/self/exe").text, fs::current_path().native(),
                             options_.emit, trace.written);
    for (const Step& step : trace.steps) key += quote_command(step.command);
    for (const fs::path& file : trace.project_files) key += file.native();
    const ToolchainOptions& options = toolchains_.options();
    key += concat(options.device_libs, ' ', options.rocm_root, ' ', options.cuda_root);
    for (const char* variable : {"SOURCE_DATE_EPOCH", "CPATH", "NVCC_PREPEND_FLAGS",
                                 "NVCC_APPEND_FLAGS", "HIP_DEVICE_LIB_PATH"}) {
      key += environment_variable(variable) + ' ';
    }
    return content_hash(key);
  }

  std::string list_namesakes(const BuiltImage& image) const {
    std::string list;
    for (const fs::path& file : find_namesakes(image.dependencies, job_.settings.include_folders)) {
      list += file.native() + '\n';
    }
    return list;
  }

  /// After a failure the intermediate files stay, so that the command can be run again by hand.
  void build(StepRunner& runner, const std::string& key) {
    const std::chrono::nanoseconds start = std::chrono::system_clock::now().time_since_epoch();
    fs::remove(state_ / "stamp");
    fs::remove_all(steps_);
    fs::create_directories(steps_);
    ImageBuild build(toolchains_, job_, options_.emit, steps_, &runner);
    bytes_ = compiler_for(job_).build(build);
    if (options_.emit == "bin") check_image();
    if (options_.emit == "bin") check_with_vendor_tools(build, *bytes_);
    const BuildTrace& trace = build.trace();
    result_ = {.hash = content_hash(*bytes_),
               .dependencies = {trace.project_files.begin(), trace.project_files.end()},
               .toolchain_files = {trace.toolchain_files.begin(), trace.toolchain_files.end()},
               .toolchain = join(trace.tools, ", ")};
    write_file(state_ / "finished", *bytes_);
    write_file(state_ / "namesakes", list_namesakes(result_));
    write_stamp(state_ / "stamp", {key, result_}, start.count());
    if (!options_.keep_intermediates) fs::remove_all(steps_);
  }

  void check_image() const {
    try {
      const ImageInfo info =
          read_loadable_image(toolchains_.map(), *bytes_, output_.filename().native());
      if (info.target != job_.target) fail(Fault::kFailed, "it is for ", info.target.name);
      if (info.kernels.empty()) {
        report_note(job_title(job_) + " has no kernel; in C, mark each with DEVBIN_KERNEL");
      }
    } catch (const Failure& failure) {
      fail(Fault::kFailed, job_title(job_),
           ": what was built is no image for it: ", failure.what());
    }
  }

  Toolchains& toolchains_;
  const ImageJob& job_;
  const BuildOptions& options_;
  fs::path output_;
  fs::path state_;
  fs::path steps_;
  std::optional<std::string> bytes_;  ///< Unless the output is up to date.
  BuiltImage result_;
};

/// Jobs may come from an earlier plan, since which the compilers can have changed.
void check_buildable(Toolchains& toolchains, const ImageJob& job) {
  about("cannot build " + job.target.name, [&] {
    if (const auto obstacle = compiler_for(job).find_obstacle(toolchains, job)) {
      fail(obstacle->fault, obstacle->reason);
    }
  });
}

}  // namespace

std::vector<BuiltImage> build_images(Toolchains& toolchains, std::span<const ImageJob> jobs,
                                     const fs::path& folder, const BuildOptions& options,
                                     const DescribeImages& describe) {
  std::vector<PendingImage> images;
  for (const ImageJob& job : jobs) {
    check_buildable(toolchains, job);
    images.emplace_back(toolchains, job, folder, options);
  }
  std::vector<BuiltImage> results;
  if (options.dry_run) {
    for (const PendingImage& image : images) {
      fmt::print("# {}\n", image.output().string());
      for (const Step& step : image.rehearse().steps) {
        const std::string launcher = step.launchable ? toolchains.options().launcher : "";
        fmt::print("{}{}{}\n", launcher, launcher.empty() ? "" : " ", quote_command(step.command));
      }
      results.push_back({.path = image.output()});
    }
    return results;
  }

  StepRunner runner(options);
  std::atomic<size_t> done = 0;
  runner.show_progress(0, jobs.size(), "");
  runner.for_each(jobs.size(), [&](size_t index) {
    images[index].bring_up_to_date(runner);
    runner.show_progress(++done, jobs.size(), job_title(jobs[index]));
  });
  StagedFiles files(folder);
  for (const PendingImage& image : images) {
    results.push_back(image.result());
    image.stage(files);
  }
  if (describe) {
    const fs::path manifest = folder / kManifestName;
    const std::string text = describe(results);
    if (!fs::exists(manifest) || read_file(manifest) != text) files.add(manifest, text);
  }
  files.commit();
  for (const PendingImage& image : images) image.drop_finished_copy();
  return results;
}

std::vector<fs::path> build_containers(Toolchains& toolchains, std::span<const ImageJob> jobs,
                                       const fs::path& folder, const BuildOptions& options) {
  std::map<fs::path, std::vector<ImageJob>> groups;
  for (const ImageJob& job : jobs) groups[folder / job.variant / job.target.triple].push_back(job);
  StepRunner runner(options);
  const TemporaryFolder staging(toolchains.work_folder());
  const fs::path staged = staging.path() / "container";
  std::vector<fs::path> files;
  for (const auto& [stem, members] : groups) {
    // A producer's images go into the same container as any others of their vendor.
    const Compiler& compiler = compiler_for({.target = members.front().target});
    const auto step = compiler.container(toolchains, members, folder, staged);
    if (!step) {
      report_note(members.front().target.name + " has no container; its image stands alone");
    } else if (options.dry_run) {
      fmt::print("{}\n", quote_command(step->command));
    } else {
      files.emplace_back(stem.native() + step->extension);
      runner.run(step->command, files.back().filename());
      write_file_if_changed(files.back(), read_file(staged));
    }
  }
  return files;
}

}  // namespace devbin
