// devbin cmake-image: takes or compiles one image, into a directory that `devbin pack` reads.
#include <algorithm>

#include "build_tools/cli/cmake/cmake_step.h"
#include "build_tools/cli/cmake/depfile.h"
#include "build_tools/compile/build_images.h"
#include "build_tools/compile/job_record.h"
#include "build_tools/manifest/freshness.h"
#include "support/content_hash.h"
#include "support/error.h"

namespace devbin {
namespace {

class CmakeImageCommand final : public CmakeStep {
 public:
  CmakeImageCommand() : CmakeStep(true) {}

  void declare(Flags& flags) override {
    CmakeStep::declare(flags);
    flags.option("--image", label_, "TARGET or TARGET@VARIANT", {.required = true});
  }

 private:
  void run_step(const TargetMap& map, Toolchains& toolchains) override {
    const size_t at = std::min(label_.find('@'), label_.size());
    const std::optional<Target> target = map.find_target(label_.substr(0, at));
    if (!target) fail(Fault::kUsage, "unknown target in '", label_, "'; configure again");
    const ImageChooser chooser(map, call_, stage_, library_);
    const ChosenImage image =
        chooser.choose_one(*target, label_.substr(std::min(at + 1, label_.size())));

    // The images lie in hidden subdirectories, so that only those count which the manifest lists.
    output_ = directory_ / image_directory_name(image.job);
    inputs_ = image.offer.inputs;
    std::ranges::copy_if(chooser.supply().listing_inputs(), std::back_inserter(inputs_),
                         [](const fs::path& input) { return !fs::is_directory(input); });
    std::ranges::copy(call_.source_lists, std::back_inserter(inputs_));
    inputs_ = trees_.with_link_directories(std::move(inputs_));
    if (image.is_compiled()) {
      if (!image.offer.inputs.empty())
        say(concat(label_, ": from source (", image.offer.verdict, ")"));
      compile(toolchains, image.job);
    }
    for (const SuppliedImage& supplied : image.offer.images) take(image.job, supplied);
    if (has_own_options_ && image.is_compiled()) {
      // An input from the future runs this step again in the next build, which may lack the
      // options.
      write_file(inputs_.emplace_back(output_ / "recheck"), "");
      fs::last_write_time(inputs_.back(),
                          fs::file_time_type::clock::now() + std::chrono::seconds(1));
    }
    write_step_depfile(output_, output_ / kManifestName, inputs_);
    // Always written, since the build system reads its time.
    write_file(output_ / kManifestName, format_manifest(manifest_, output_));
    if (image.is_compiled()) check_still_fresh();
  }

  /// An edit during this step is older than its output, so the build system would never notice it.
  void check_still_fresh() const {
    const std::vector<std::string> changes = check_freshness(manifest_.images.front()).changes;
    if (changes.empty()) return;
    fs::remove(output_ / kManifestName);
    fail(Fault::kFailed, label_, " is already stale: ", join(changes, ", "), "; build again");
  }

  void compile(Toolchains& toolchains, const ImageJob& job) {
    const BuiltImage built = build_images(toolchains, {&job, 1}, output_ / ".built", {})[0];
    ImageRecord& record = manifest_.images.emplace_back(record_job(job, built));
    record.file = ".built/" + record.file;
    inputs_.push_back(variables_file());
    std::vector<fs::path> project_files;
    for (const RecordedFile& file : built.inputs.files()) project_files.push_back(file.path);
    std::ranges::copy(trees_.with_link_directories(project_files), std::back_inserter(inputs_));
    std::ranges::copy(built.watched_files, std::back_inserter(inputs_));
  }

  void take(const ImageJob& job, const SuppliedImage& supplied) {
    const SharedBytes bytes = supplied.found->read_bytes();
    constexpr size_t kLongestOrigin = 40;  // It is there for the errors of `devbin pack`.
    const std::string origin = supplied.file.path.filename().string().substr(0, kLongestOrigin);
    ImageRecord record{.file = concat(kTakenDirectory, manifest_.images.size(), '-',
                                      harmless_file_name(origin), '/', image_file_name(job.target)),
                       .target = job.target.name,
                       .variant = job.variant,
                       .hash = content_hash(bytes.view),
                       .excludes = job.excludes,
                       .attributes = supplied.found->attributes};
    // Where the call has sources, it says all that the manifest did, and is the later word.
    const std::optional<ImageRecord>& listed = supplied.file.record;
    if (listed && !call_.has_sources()) record.attributes = listed->attributes;
    const std::string own_excludes = listed && !call_.has_sources()
                                         ? listed->excludes
                                         : supplied.found->read_info().rule.excludes;
    if (!own_excludes.empty()) {
      record.excludes += (record.excludes.empty() ? "" : " ") + own_excludes;
    }
    std::ranges::copy(job.settings.attributes, std::back_inserter(record.attributes));
    write_file_if_changed(output_ / record.file, bytes.view);
    manifest_.images.push_back(std::move(record));
  }

  std::string label_;
  fs::path output_;
  Manifest manifest_;
  std::vector<fs::path> inputs_;
};

}  // namespace

const CommandInfo kCmakeImageCommand = {"cmake-image", make_command<CmakeImageCommand>};

}  // namespace devbin
