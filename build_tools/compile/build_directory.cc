#include "build_tools/compile/build_directory.h"

#include <algorithm>

#include "build_tools/compile/job_record.h"
#include "support/content_hash.h"
#include "support/error.h"
#include "support/files.h"
#include "support/report.h"

namespace devbin {
namespace {

template <typename Record>
void remove_no_longer_built(const fs::path& directory, const std::vector<Record>& before,
                            const std::vector<Record>& now, StagedFiles& staged) {
  for (const Record& old : before) {
    const fs::path file = directory / old.file;
    const bool is_gone = std::ranges::count(now, old.file, &Record::file) == 0;
    if (!is_gone || !fs::is_regular_file(file) || file_hash(file) != old.hash) continue;
    report_note("removing '" + file.string() + "', which is no longer asked for");
    staged.remove(file);
  }
}

}  // namespace

std::vector<fs::path> build_directory(Toolchains& toolchains, const Plan& plan,
                                      const fs::path& directory, BuildOptions options,
                                      const std::function<void(ImageRecord&)>& amend) {
  const bool with_containers = options.emit == "fatbin";
  if (with_containers) options.emit = "bin";
  if (options.emit != "bin" && fs::exists(directory / kManifestName)) {
    fail(Fault::kUsage, "'", directory.string(), "' holds images and their manifest, which --emit ",
         options.emit, " would spoil; name another directory");
  }
  std::vector<fs::path> containers;
  const auto add_manifest = [&](std::span<const BuiltImage> images, StagedFiles& staged) {
    const Manifest before = read_manifest(directory).value_or(Manifest{});
    Manifest now = manifest_of(plan, images);
    if (amend) std::ranges::for_each(now.images, amend);
    if (with_containers)
      containers = build_containers(toolchains, plan.jobs, directory, options, staged);
    for (const fs::path& file : containers) {
      now.containers.push_back(
          {file.lexically_relative(directory), file_hash(staged.pending_path(file))});
    }
    remove_no_longer_built(directory, before.images, now.images, staged);
    remove_no_longer_built(directory, before.containers, now.containers, staged);
    staged.add_index(directory / kManifestName, format_manifest(now, directory));
  };

  std::optional<DirectoryLock> lock;
  if (!options.dry_run && options.emit == "bin") {
    lock.emplace(directory);
    read_manifest(directory);  // A damaged one is reported before anything is compiled.
  }
  std::vector<fs::path> written;
  for (const BuiltImage& image : build_images(toolchains, plan.jobs, directory, options,
                                              lock ? FinishBuild(add_manifest) : FinishBuild())) {
    if (image.rebuilt) written.push_back(image.path);
  }
  if (with_containers && options.dry_run) {
    StagedFiles unused(directory);
    build_containers(toolchains, plan.jobs, directory, options, unused);
  }
  written.insert(written.end(), containers.begin(), containers.end());
  return written;
}

}  // namespace devbin
