#include "build_tools/compile/build_images.h"

#include <algorithm>
#include <atomic>
#include <numeric>

#include "build_tools/compile/compiler.h"
#include "build_tools/compile/stamp.h"
#include "build_tools/compile/step_runner.h"
#include "build_tools/manifest/compiler_environment.h"
#include "support/content_hash.h"
#include "support/files.h"
#include "support/paths.h"
#include "support/report.h"

namespace devbin {
namespace {

// An image is built again if an input changes meanwhile, but a launcher could do that every time.
constexpr int kMaxAttempts = 3;

/// One image on its way into the output directory.
///
/// Each output has a directory of its own below the work directory. That holds its stamp, its
/// intermediate files, and the finished image until every other one is finished too.
class PendingImage {
 public:
  PendingImage(Toolchains& toolchains, const ImageJob& job, const fs::path& directory,
               const BuildOptions& options)
      : toolchains_(toolchains), job_(job), options_(options), output_(directory / job.file()) {
    if (options.emit != "bin") {
      const std::string isa = compiler_for(job).isa_extension();
      if (isa.empty()) {
        fail(Fault::kUsage, job_title(job), " has no form but its image; leave out --emit ",
             options.emit, ", or the target");
      }
      output_.replace_extension(options.emit == "isa" ? isa : ".ll");
    }
    const std::string name = content_hash(resolved_path(output_).native()).substr(0, 16);
    state_ = toolchains.work_directory() / "images" / name;
    steps_ = options.keep_intermediates
                 ? resolved_path(directory / ".intermediates" / job.file()).replace_extension()
                 : state_ / "steps" / concat(count_interruptions());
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
    const BuildTrace expected = rehearse();
    const std::string key = key_of(expected);
    const DirectoryLock lock(state_);
    stamp_ = read_stamp(state_ / "stamp");
    if (stamp_.key == key && stamp_.changed_files().empty()) {
      if (!bytes_ && fs::exists(output_) && file_hash(output_) == stamp_.image_hash) return;
      if (fs::exists(state_ / "finished")) {
        bytes_ = read_file(state_ / "finished");
        return;
      }
    }
    build(runner, key, expected);
  }

  bool was_built() const { return bytes_.has_value(); }

  /// The inputs that are no longer as the compiler read them.
  std::vector<fs::path> changed_inputs() const { return stamp_.changed_files(); }

  BuiltImage result() const {
    BuiltImage image{.path = output_,
                     .hash = stamp_.image_hash,
                     .inputs = stamp_.watched.inputs,
                     .toolchain = stamp_.toolchain,
                     .rebuilt = bytes_.has_value()};
    for (const auto& [file, identity] : stamp_.watched.identities)
      image.watched_files.push_back(file);
    return image;
  }

  void stage(StagedFiles& files) const {
    if (bytes_) files.add(output_, *bytes_);
  }

  void drop_finished_copy() const {
    const DirectoryLock lock(state_);
    if (bytes_) fs::remove(state_ / "finished");
  }

  const fs::path& output() const { return output_; }

 private:
  /// A compiler server may outlive a killed build and write to its paths, so each such build leaves
  /// a marker, and later builds use a new directory.
  size_t count_interruptions() const {
    size_t count = 0;
    while (fs::exists(state_ / "started" / concat(count))) ++count;
    return count;
  }

  std::string key_of(const BuildTrace& trace) const {
    std::string key =
        concat(file_identity(fs::read_symlink("/proc/self/exe")).text, fs::current_path().native(),
               options_.emit, trace.written, compiler_environment_key());
    for (const Step& step : trace.steps) key += quote_command(step.command);
    for (const auto* files : {&trace.project_files, &trace.named_files, &trace.toolchain_files}) {
      for (const fs::path& file : *files) key += file.native();
    }
    const ToolchainOptions& options = toolchains_.options();
    key += concat(options.device_libs, ' ', options.rocm_root, ' ', options.cuda_root);
    return content_hash(key);
  }

  /// After a failure the intermediate files stay, so that the command can be run again by hand.
  void build(StepRunner& runner, const std::string& key, const BuildTrace& expected) {
    const Environment variables = option_variables(join(expected.tools, ", "));
    if (!variables.empty())
      runner.note("the environment adds compiler options: " + environment_text(variables));
    fs::remove(state_ / "stamp");
    fs::remove_all(state_ / "steps");
    fs::remove_all(steps_);
    fs::create_directories(steps_);
    const fs::path marker = state_ / "started" / concat(count_interruptions());
    write_file(marker, "");
    const std::shared_ptr<void> remove_marker(nullptr, [&](void*) { std::remove(marker.c_str()); });

    InputWatch watch(job_, expected, stamp_.watched);
    ImageBuild build(toolchains_, job_, options_.emit, steps_, &runner);
    bytes_ = compiler_for(job_).build(build);
    if (options_.emit == "bin") check_image();
    if (options_.emit == "bin") check_with_vendor_tools(build, *bytes_);
    stamp_ = {key, content_hash(*bytes_), join(build.trace().tools, ", "),
              watch.finish(build.trace())};
    write_file(state_ / "finished", *bytes_);
    write_stamp(state_ / "stamp", stamp_);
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
  Stamp stamp_;
};

/// Jobs may come from an earlier plan, since which the compilers can have changed.
void check_buildable(Toolchains& toolchains, const ImageJob& job) {
  about("cannot build " + job.target.name, [&] {
    if (const auto obstacle = compiler_for(job).find_unsupported(toolchains, job)) {
      fail(obstacle->fault, obstacle->reason);
    }
  });
}

void update_images(std::span<PendingImage> images, std::span<const ImageJob> jobs,
                   const BuildOptions& options) {
  StepRunner runner(options);
  std::vector<size_t> pending(images.size());
  std::iota(pending.begin(), pending.end(), 0);
  for (int attempt = 0; attempt < kMaxAttempts && !pending.empty(); ++attempt) {
    std::atomic<size_t> done = 0;
    runner.show_progress(0, pending.size(), "");
    runner.for_each(pending.size(), [&](size_t i) {
      images[pending[i]].bring_up_to_date(runner);
      runner.show_progress(++done, pending.size(), job_title(jobs[pending[i]]));
    });
    pending.clear();
    if (std::ranges::none_of(images, &PendingImage::was_built)) break;
    for (size_t i = 0; i < images.size(); ++i) {
      if (!images[i].changed_inputs().empty()) pending.push_back(i);
    }
  }
  for (const size_t i : pending) {
    for (const fs::path& file : images[i].changed_inputs()) {
      runner.note(concat("'", shown_path(file), "' keeps changing during the build, so the ",
                         job_title(jobs[i]), " image is already stale; build it again"));
    }
  }
}

}  // namespace

std::vector<BuiltImage> build_images(Toolchains& toolchains, std::span<const ImageJob> jobs,
                                     const fs::path& directory, const BuildOptions& options,
                                     const FinishBuild& finish) {
  std::vector<PendingImage> images;
  for (const ImageJob& job : jobs) {
    check_buildable(toolchains, job);
    images.emplace_back(toolchains, job, directory, options);
  }
  std::vector<BuiltImage> results;
  if (options.dry_run) {
    for (const PendingImage& image : images) {
      print_line("# " + image.output().string());
      for (const Step& step : image.rehearse().steps) {
        const std::string launcher = step.launchable ? toolchains.options().launcher : "";
        print_line(concat(launcher, launcher.empty() ? "" : " ", quote_command(step.command)));
      }
      results.push_back({.path = image.output()});
    }
    return results;
  }

  update_images(images, jobs, options);
  StagedFiles files(directory);
  for (const PendingImage& image : images) {
    results.push_back(image.result());
    image.stage(files);
  }
  if (finish) finish(results, files);
  std::set<fs::path> inputs;
  for (const BuiltImage& image : results) {
    for (const RecordedFile& input : image.inputs.files()) inputs.insert(input.path);
  }
  for (const fs::path& input : inputs) {
    if (!files.affects(input)) continue;
    fail(Fault::kUsage, "the build would overwrite its own input '", shown_path(input),
         "'; move that file, or choose another output directory");
  }
  files.commit();
  for (const PendingImage& image : images) image.drop_finished_copy();
  return results;
}

std::vector<fs::path> build_containers(Toolchains& toolchains, std::span<const ImageJob> jobs,
                                       const fs::path& directory, const BuildOptions& options,
                                       StagedFiles& staged) {
  const TemporaryDirectory scratch(toolchains.work_directory());
  const fs::path images = options.dry_run ? directory : scratch.path() / "images";
  const fs::path container = scratch.path() / "container";
  std::map<fs::path, std::vector<ImageJob>> groups;
  for (const ImageJob& job : jobs) {
    groups[directory / job.variant / job.target.triple].push_back(job);
    if (!options.dry_run)
      write_file(images / job.file(), read_file(staged.pending_path(directory / job.file())));
  }
  StepRunner runner(options);
  std::vector<fs::path> files;
  for (const auto& [stem, members] : groups) {
    // A producer's images go into the same container as any others of their vendor.
    const Compiler& compiler = compiler_for({.target = members.front().target});
    const auto step = compiler.container(toolchains, members, images, container);
    if (!step) {
      report_note(members.front().target.name + " has no container; its image stands alone");
    } else if (options.dry_run) {
      print_line(quote_command(step->command));
    } else {
      files.emplace_back(stem.native() + step->extension);
      runner.run(step->command, files.back().filename());
      staged.add(files.back(), read_file(container));
    }
  }
  return files;
}

}  // namespace devbin
