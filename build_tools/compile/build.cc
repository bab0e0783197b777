#include "build_tools/compile/build.h"

#include <algorithm>
#include <atomic>
#include <cstdio>

#include "build_tools/compile/executor.h"
#include "build_tools/manifest/image_metadata.h"
#include "build_tools/manifest/input_set.h"
#include "build_tools/module/compiler_options.h"
#include "support/content_hash.h"
#include "support/paths.h"
#include "support/report.h"

namespace devbin {
namespace {

// An image is built again if an input changes meanwhile, but a launcher could do that every time.
constexpr int kMaxAttempts = 3;

/// One image on its way into the output directory. Its state is in a directory of its own in the
/// work directory: its stamp, its intermediate files, and the finished image until all are
/// finished.
class CachedBuild {
 public:
  CachedBuild(Toolchains& toolchains, const ImageJob& job, const fs::path& directory,
              const BuildOptions& options)
      : options_(options),
        context_{toolchains, job, options.emit},
        output_(directory / job.file()) {
    // The job may come from an earlier plan, and the compilers may have changed since.
    about("cannot build " + job.target.name, [&] {
      if (const auto unsupported = compiler_support(toolchains).find_unsupported(job)) {
        fail(unsupported->fault, unsupported->reason);
      }
    });
    if (options.emit != Emit::kImage) {
      const std::string isa = job.settings.has("PRODUCER") || job.settings.has("TRITON")
                                  ? ""
                                  : vendor_compiler(job.target)->isa_extension();
      if (isa.empty())
        fail(Fault::kUsage, job.title(),
             " has no form but its image; leave out --emit, or the target");
      output_.replace_extension(options.emit == Emit::kIsa ? isa : ".ll");
    }
    state_ = toolchains.work_directory() / "images" /
             content_hash(resolved_path(output_).native()).substr(0, 16);
    context_.directory =
        options.keep_intermediates
            ? resolved_path(directory / ".intermediates" / job.file()).replace_extension()
            : state_ / "steps" / concat(count_interruptions());
  }

  void print_commands() const {
    print_line("# " + output_.string());
    const std::string& launcher = context_.toolchains.options().launcher;
    for (const Stage& stage : make_steps().stages) {
      for (const Step& step : stage.steps) {
        const std::string prefix = step.source.empty() || launcher.empty() ? "" : launcher + ' ';
        print_line(prefix + quote_command(step.command));
      }
    }
  }

  void update(ProcessPool& pool) {
    const ImageSteps steps = make_steps();
    const StepReads declared = declared_reads(steps);
    const std::string key = key_of(steps, declared);
    const DirectoryLock lock(state_);
    stamp_ = read_stamp(state_ / "stamp");
    const bool has_metadata = fs::exists(state_ / "metadata");
    if (stamp_.key == key && stamp_.changed_files().empty() &&
        has_metadata != steps.metadata.empty()) {
      if (has_metadata) metadata_ = read_file(state_ / "metadata");
      if (!bytes_ && fs::exists(output_) && file_hash(output_) == stamp_.image_hash) return;
      if (fs::exists(state_ / "finished")) {
        bytes_ = read_file(state_ / "finished");
        return;
      }
    }
    build(pool, steps, declared);
    stamp_.key = key;
    write_file(state_ / "finished", *bytes_);
    if (!steps.metadata.empty()) write_file(state_ / "metadata", metadata_);
    write_stamp(state_ / "stamp", stamp_);
  }

  const ImageJob& job() const { return context_.job; }
  const Stamp& stamp() const { return stamp_; }
  bool was_built() const { return bytes_.has_value(); }

  void add_to(BuildResult& result, StagedFiles& staged) const {
    ImageRecord& record = result.manifest.images.emplace_back(job().record());
    record.file = job().file().replace_filename(output_.filename());
    record.hash = stamp_.image_hash;
    record.toolchain = join(stamp_.reads.tools, ", ");
    record.flags = job().recipe().flags;
    record.metadata = metadata_;
    record.inputs = stamp_.inputs;
    record.generator = kGeneratorRevision;
    for (const auto& [file, identity] : stamp_.identities) result.watched_files.push_back(file);
    if (!bytes_) return;
    staged.add(output_, *bytes_);
    result.written.push_back(output_);
  }

  void drop_finished_copy() const {
    if (!bytes_) return;
    const DirectoryLock lock(state_);
    fs::remove(state_ / "finished");
  }

 private:
  /// A compiler server may outlive a killed build and write to its paths, so each such build leaves
  /// a marker, and later builds use a new directory.
  size_t count_interruptions() const {
    size_t count = 0;
    while (fs::exists(state_ / "started" / concat(count))) ++count;
    return count;
  }

  ImageSteps make_steps() const {
    for (const fs::path& source : job().settings.sources()) {
      if (fs::is_regular_file(source)) continue;
      fail(Fault::kBadInput, "the source '", source.string(), "' ",
           fs::exists(source) ? "is not a file" : "does not exist");
    }
    return steps_for(context_);
  }

  StepReads declared_reads(const ImageSteps& steps) const {
    StepReads reads;
    reads.add_declared({.project_files = job().settings.sources(),
                        .named_files = files_in_options(job().settings)});
    for (const Stage& stage : steps.stages) {
      for (const Step& step : stage.steps) reads.add_declared(step);
    }
    return reads;
  }

  std::string key_of(const ImageSteps& steps, const StepReads& declared) const {
    const ToolchainOptions& options = context_.toolchains.options();
    std::string key = concat(build_environment_key(), output_.extension().native(),
                             static_cast<int>(context_.emit), options.device_libs, ' ',
                             options.rocm_root, ' ', options.cuda_root);
    for (const SettingRow& row : setting_rows()) {
      if (row.affects_output)
        key += concat(row.keyword, quote_command(job().settings[row.keyword]));
    }
    for (const Stage& stage : steps.stages) {
      for (const Step& step : stage.steps) {
        key += quote_command(step.variables) + quote_command(step.command);
        for (const auto& [file, text] : step.files) key += text;
      }
    }
    for (const auto* files :
         {&declared.project_files, &declared.named_files, &declared.toolchain_files}) {
      for (const fs::path& file : *files) key += file.native();
    }
    return content_hash(key);
  }

  /// After a failure the intermediate files stay, so that the command can be run again by hand.
  void build(ProcessPool& pool, const ImageSteps& steps, StepReads reads) {
    const Environment variables = option_variables(join(reads.tools, ", "));
    if (!variables.empty())
      pool.note("the environment adds compiler options: " + environment_text(variables));
    fs::remove(state_ / "stamp");
    fs::remove(state_ / "metadata");
    fs::remove_all(state_ / "steps");
    fs::remove_all(context_.directory);
    fs::create_directories(context_.directory);
    const fs::path marker = state_ / "started" / concat(count_interruptions());
    write_file(marker, "");
    const std::shared_ptr<void> remove_marker(nullptr, [&](void*) { std::remove(marker.c_str()); });

    InputWatch watch(job(), reads, stamp_);
    StepExecutor executor(context_, pool);
    for (const Stage& stage : steps.stages)
      stage.run ? stage.run(executor) : executor.run(stage.steps);
    bytes_ = read_file(steps.output);
    if (context_.emit == Emit::kImage) {
      std::vector<ImageKernel> kernels = check_target();
      if (!steps.metadata.empty()) read_metadata(steps.metadata, std::move(kernels));
      if (steps.check) steps.check(executor, *bytes_);
    }
    reads.merge(executor.reads());
    stamp_ = watch.finish(reads);
    stamp_.image_hash = content_hash(*bytes_);
    stamp_.reads.tools = reads.tools;
    if (!options_.keep_intermediates) fs::remove_all(context_.directory);
  }

  void read_metadata(const fs::path& file, std::vector<ImageKernel> kernels) {
    try {
      metadata_ = check_image_metadata(read_text_file(file), std::move(kernels));
    } catch (const Failure& failure) {
      fail(Fault::kFailed, job().title(), ": the producer's metadata is invalid: ", failure.what());
    }
  }

  std::vector<ImageKernel> check_target() const {
    try {
      const auto image =
          read_loadable_image(context_.toolchains.map(), *bytes_, output_.filename().native());
      if (image.target != job().target) fail(Fault::kFailed, "it is for ", image.target.name);
      if (image.kernels.empty()) {
        report_note(job().title() +
                    " has no kernel; in C, mark each with DEVBIN_KERNEL, and name a template's "
                    "instances with --instantiate (INSTANTIATE)");
      }
      return image.kernels;
    } catch (const Failure& failure) {
      fail(Fault::kFailed, job().title(), ": the compiler output is not a valid ",
           job().target.name, " image: ", failure.what());
    }
  }

  const BuildOptions& options_;
  CompileContext context_;
  fs::path output_;
  fs::path state_;
  std::optional<std::string> bytes_;  ///< Unless the output is up to date.
  std::string metadata_;
  Stamp stamp_;
};

void update_all(std::vector<CachedBuild>& builds, ProcessPool& pool) {
  std::vector<CachedBuild*> pending;
  pending.reserve(builds.size());
  for (CachedBuild& build : builds) pending.push_back(&build);
  for (int attempt = 0; attempt < kMaxAttempts && !pending.empty(); ++attempt) {
    std::atomic<size_t> done = 0;
    pool.show_progress(0, pending.size(), "");
    pool.for_each(pending.size(), [&](size_t i) {
      pending[i]->update(pool);
      pool.show_progress(++done, pending.size(), pending[i]->job().title());
    });
    pending.clear();
    if (std::ranges::none_of(builds, &CachedBuild::was_built)) return;
    for (CachedBuild& build : builds) {
      if (!build.stamp().changed_files().empty()) pending.push_back(&build);
    }
  }
  for (const CachedBuild* build : pending) {
    for (const fs::path& file : build->stamp().changed_files()) {
      pool.note(concat("'", shown_path(file), "' keeps changing during the build, so the ",
                       build->job().title(), " image is already stale; build it again"));
    }
  }
}

/// One for each vendor and variant. A producer's images go into their vendor's container too.
void add_containers(Toolchains& toolchains, const BuildPlan& plan, const fs::path& directory,
                    bool dry_run, ProcessPool& pool, BuildResult& result, StagedFiles& staged) {
  const TemporaryDirectory scratch(toolchains.work_directory());
  const fs::path images = dry_run ? directory : scratch.path();
  std::map<fs::path, std::vector<ImageJob>> groups;
  for (const ImageJob& job : plan.jobs) {
    groups[fs::path(job.variant) / job.target.triple].push_back(job);
    if (!dry_run)
      write_file(images / job.file(), read_file(staged.pending_path(directory / job.file())));
  }
  for (const auto& [stem, jobs] : groups) {
    const Compiler* compiler = vendor_compiler(jobs.front().target);
    const auto step =
        compiler ? compiler->container_step(toolchains, jobs, images, images / stem) : std::nullopt;
    if (!step) {
      report_note(jobs.front().target.name + " has no container; its image stands alone");
    } else if (dry_run) {
      print_line(quote_command(step->command));
    } else {
      const fs::path name = step->output.lexically_relative(images);
      pool.report(pool.run(step->command), name.filename(), step->command);
      staged.add(result.written.emplace_back(directory / name), read_file(step->output));
      result.manifest.containers.push_back({name, file_hash(step->output)});
    }
  }
}

template <typename Record>
void remove_no_longer_built(const fs::path& directory, const std::vector<Record>& before,
                            const std::vector<Record>& now, StagedFiles& staged) {
  for (const Record& old : before) {
    const fs::path file = directory / old.file;
    const bool is_gone = std::ranges::count(now, old.file, &Record::file) == 0;
    if (!is_gone || !fs::is_regular_file(file) || file_hash(file) != old.hash) continue;
    report_note("removing '" + file.string() + "', which is no longer requested");
    staged.remove(file);
  }
}

}  // namespace

void stage_manifest(const fs::path& directory, const Manifest& before, const Manifest& now,
                    StagedFiles& staged) {
  remove_no_longer_built(directory, before.images, now.images, staged);
  remove_no_longer_built(directory, before.containers, now.containers, staged);
  staged.add_index(directory / kManifestName, format_manifest(now, directory));
}

void check_inputs_survive(const std::vector<fs::path>& inputs, const StagedFiles& staged) {
  for (const fs::path& input : std::set(inputs.begin(), inputs.end())) {
    if (!staged.affects(input)) continue;
    fail(Fault::kUsage, "the build would overwrite its own input '", shown_path(input),
         "'; move that file, or choose another output directory");
  }
}

BuildResult build_plan(Toolchains& toolchains, const BuildPlan& plan, const fs::path& directory,
                       const BuildOptions& options) {
  if (options.with_manifest && options.emit != Emit::kImage &&
      fs::exists(directory / kManifestName)) {
    fail(Fault::kUsage, "'", directory.string(),
         "' holds images and their manifest, which this --emit ",
         "would make inconsistent; name another directory");
  }
  const bool writes_manifest =
      options.with_manifest && options.emit == Emit::kImage && !options.dry_run;
  std::optional<DirectoryLock> lock;
  if (writes_manifest) lock.emplace(directory);
  const Manifest before =
      writes_manifest ? read_manifest(directory).value_or(Manifest{}) : Manifest{};

  std::vector<CachedBuild> builds;
  builds.reserve(plan.jobs.size());
  for (const ImageJob& job : plan.jobs) builds.emplace_back(toolchains, job, directory, options);
  ProcessPool pool(options.parallel, options.verbose);
  BuildResult result{.manifest = {.substitutions = plan.substitutions}};
  StagedFiles staged(directory);
  if (options.dry_run) {
    std::ranges::for_each(builds, &CachedBuild::print_commands);
  } else {
    update_all(builds, pool);
    pool.show_progress(0, 0, "");
    for (const CachedBuild& build : builds) build.add_to(result, staged);
  }
  if (options.with_containers)
    add_containers(toolchains, plan, directory, options.dry_run, pool, result, staged);
  if (writes_manifest) {
    if (options.amend_record) std::ranges::for_each(result.manifest.images, options.amend_record);
    stage_manifest(directory, before, result.manifest, staged);
  }
  check_inputs_survive(result.watched_files, staged);
  staged.commit();
  std::ranges::for_each(builds, &CachedBuild::drop_finished_copy);
  return result;
}

}  // namespace devbin
