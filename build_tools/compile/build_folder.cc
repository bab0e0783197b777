#include "build_tools/compile/build_folder.h"

#include <algorithm>

#include "build_tools/compile/job_record.h"
#include "build_tools/system/content_hash.h"
#include "build_tools/system/folder_lock.h"
#include "build_tools/system/report.h"
#include "targets/error.h"

namespace devbin {
namespace {

void remove_images_no_longer_built(const fs::path& folder, const Manifest& before,
                                   const Manifest& now) {
  for (const ImageRecord& old : before.images) {
    const fs::path file = folder / old.file;
    const bool is_gone = std::ranges::count(now.images, old.file, &ImageRecord::file) == 0;
    if (!is_gone || !fs::is_regular_file(file) || file_hash(file) != old.hash) continue;
    report_note("removing '" + file.string() + "', which is no longer asked for");
    fs::remove(file);
    if (fs::is_empty(file.parent_path())) fs::remove(file.parent_path());
  }
}

}  // namespace

std::vector<BuiltImage> build_folder(Toolchains& toolchains, const Plan& plan,
                                     const fs::path& folder, const BuildOptions& options,
                                     const std::function<void(ImageRecord&)>& amend) {
  if (options.emit != "bin" && fs::exists(folder / kManifestName)) {
    fail(Fault::kUsage, "'", folder.string(), "' holds images and their manifest, which --emit ",
         options.emit, " would spoil; name another folder");
  }
  if (options.dry_run || options.emit != "bin") {
    return build_images(toolchains, plan.jobs, folder, options);
  }
  const FolderLock lock(folder);
  const Manifest before = read_manifest(folder).value_or(Manifest{});
  Manifest now;
  const auto describe = [&](std::span<const BuiltImage> images) {
    now = manifest_of(plan, images);
    if (amend) std::ranges::for_each(now.images, amend);
    return format_manifest(now, folder);
  };
  std::vector<BuiltImage> built = build_images(toolchains, plan.jobs, folder, options, describe);
  remove_images_no_longer_built(folder, before, now);
  return built;
}

}  // namespace devbin
