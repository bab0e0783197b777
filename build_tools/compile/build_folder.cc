#include "build_tools/compile/build_folder.h"

#include <algorithm>

#include "build_tools/compile/job_record.h"
#include "build_tools/system/content_hash.h"
#include "build_tools/system/folder_lock.h"
#include "build_tools/system/report.h"
#include "targets/error.h"

namespace devbin {
namespace {

template <typename Record>
void remove_no_longer_built(const fs::path& folder, const std::vector<Record>& before,
                            const std::vector<Record>& now) {
  for (const Record& old : before) {
    const fs::path file = folder / old.file;
    const bool is_gone = std::ranges::count(now, old.file, &Record::file) == 0;
    if (!is_gone || !fs::is_regular_file(file) || file_hash(file) != old.hash) continue;
    report_note("removing '" + file.string() + "', which is no longer asked for");
    fs::remove(file);
    if (fs::is_empty(file.parent_path())) fs::remove(file.parent_path());
  }
}

}  // namespace

std::vector<fs::path> build_folder(Toolchains& toolchains, const Plan& plan, const fs::path& folder,
                                   BuildOptions options,
                                   const std::function<void(ImageRecord&)>& amend) {
  const bool with_containers = options.emit == "fatbin";
  if (with_containers) options.emit = "bin";
  if (options.emit != "bin" && fs::exists(folder / kManifestName)) {
    fail(Fault::kUsage, "'", folder.string(), "' holds images and their manifest, which --emit ",
         options.emit, " would spoil; name another folder");
  }
  std::vector<fs::path> written;
  const auto add_images = [&](const DescribeImages& describe) {
    for (const BuiltImage& image : build_images(toolchains, plan.jobs, folder, options, describe)) {
      if (image.rebuilt) written.push_back(image.path);
    }
  };
  const auto make_containers = [&] {
    return with_containers ? build_containers(toolchains, plan.jobs, folder, options)
                           : std::vector<fs::path>();
  };
  if (options.dry_run || options.emit != "bin") {
    add_images({});
    make_containers();
    return written;
  }

  const FolderLock lock(folder);
  const Manifest before = read_manifest(folder).value_or(Manifest{});
  Manifest now;
  add_images([&](std::span<const BuiltImage> images) {
    now = manifest_of(plan, images);
    now.containers = before.containers;  // While they are there, lest they pass for images.
    if (amend) std::ranges::for_each(now.images, amend);
    return format_manifest(now, folder);
  });
  remove_no_longer_built(folder, before.images, now.images);

  now.containers.clear();
  for (const fs::path& file : make_containers()) {
    now.containers.push_back({file.lexically_relative(folder), file_hash(file)});
    written.push_back(file);
  }
  remove_no_longer_built(folder, before.containers, now.containers);
  write_manifest(folder, now);
  return written;
}

}  // namespace devbin
