#include "build_tools/module/prebuilt_images.h"

#include <algorithm>

#include "build_tools/manifest/freshness.h"
#include "build_tools/manifest/image_metadata.h"
#include "support/content_hash.h"
#include "support/error.h"

namespace devbin {
namespace {

Target known_target(const TargetMap& map, const fs::path& file, const std::string& name) {
  if (const std::optional<Target> target = map.find_target(name)) return *target;
  fail(Fault::kBadInput, file.string(), ": it is for the unknown target '", name,
       "'; name the map that has it in DEVBIN_TARGET_MAP");
}

}  // namespace

PrebuiltImages::PrebuiltImages(const TargetMap& map, const ModuleSpec& spec,
                               const std::vector<fs::path>* only)
    : map_(map), spec_(spec) {
  const auto is_wanted = [&](const fs::path& file) {
    // A plan in JSON cannot hold a name that is not UTF-8.
    const bool is_ascii =
        std::ranges::all_of(file.native(), [](unsigned char c) { return c < 0x80; });
    return !only || !is_ascii || std::ranges::count(*only, file) != 0;
  };
  for (const auto& [file, variant] : spec.prebuilt.named_files) {
    if (is_wanted(file)) add_unlisted({file, variant}, true);
  }
  const fs::path& root = spec.prebuilt.directory;
  if (spec.prebuilt.mode == PrebuiltMode::kSource || !fs::exists(root)) return;

  ImageDirectory listing = list_image_directory(map, root);
  substitutions_ = std::move(listing.substitutions);
  if (!only) listing_inputs_.push_back(root);
  for (const DirectoryImage& file : listing.images) {
    for (const fs::path& directory : {root, file.path.parent_path()}) {
      if (fs::exists(directory / kManifestName))
        listing_inputs_.push_back(directory / kManifestName);
    }
    if (file.record) {
      entries_.push_back({file, known_target(map, file.path, file.record->target), file.variant});
    } else if (is_wanted(file.path)) {
      add_unlisted(file, false);
    }
  }
  std::erase_if(entries_, [](const Entry& entry) {
    return !entry.is_named && is_always_compiled(entry.target);
  });
}

void PrebuiltImages::add_unlisted(const DirectoryImage& file, bool is_named) {
  listing_inputs_.push_back(file.path);
  for (const DeviceImage& image : read_directory_image(map_, file)) {
    // These names become directories and build rules, and a pack may hold any text as either.
    const std::string& variant = file.variant.empty() ? image.variant : file.variant;
    if (variant != file.variant) about(file.path.string(), [&] { check_variant_name(variant); });
    known_target(map_, file.path, image.target.name);
    entries_.push_back({file, image.target, variant, is_named, image});
  }
}

bool PrebuiltImages::has(const Target& target) const {
  return std::ranges::count(entries_, target, &Entry::target) > 0;
}

std::optional<std::vector<Target>> PrebuiltImages::targets_for(
    const Request& request, std::vector<std::string>& notes) const {
  const std::string& name = request.target.name;
  if (has(request.target)) {
    if (!request.members.empty()) notes.push_back(concat(request.selector, " -> ", name));
    return std::vector{request.target};
  }
  const auto substitution = std::ranges::find(substitutions_, name, &Substitution::target);
  const bool is_recorded = substitution != substitutions_.end();
  if (is_recorded && substitution->replaced_by.empty()) {
    if (request.named || spec_.common.has("STRICT")) return std::nullopt;
    notes.push_back(
        concat(name, " is skipped, as in the prebuilt directory: ", substitution->reason));
    return std::vector<Target>{};
  }

  std::vector<Request> replacements = request.members;
  if (replacements.empty() && is_recorded) {
    // Another name for the same GPU. A generic that is named explicitly has no replacement.
    const std::optional<Target> renamed = map_.find_target(substitution->replaced_by[0]);
    if (renamed && has(*renamed) && map_.rule(request.target).generic.empty()) {
      replacements.push_back({*renamed});
    }
  }
  std::vector<Target> targets;
  std::vector<std::string> names;
  std::vector<std::string> skipped;
  for (const Request& replacement : replacements) {
    const std::optional<std::vector<Target>> found = targets_for(replacement, skipped);
    if (!found) return std::nullopt;
    for (const Target& target : *found) names.push_back(targets.emplace_back(target).name);
  }
  if (targets.empty()) return std::nullopt;
  notes.push_back(concat("the prebuilt directory has ", join(names, ", "), " in place of ", name));
  notes.insert(notes.end(), skipped.begin(), skipped.end());
  return targets;
}

PrebuiltMatch PrebuiltImages::resolve(ImageJob& job) {
  PrebuiltMatch match;
  for (size_t i = 0; i < entries_.size(); ++i) {
    if (entries_[i].target != job.target || entries_[i].variant != job.variant) continue;
    if (!match.entries.empty() && entries_[match.entries[0]].is_named && !entries_[i].is_named)
      continue;
    match.entries.push_back(i);
    match.inputs.push_back(entries_[i].file.path);
  }
  job.prebuilt_files = match.inputs;
  job.reason = match.entries.empty() ? concat(job.file().string(), " is missing")
                                     : "no manifest lists it, so its freshness is unknown";
  try {
    for (const size_t i : match.entries) {
      Entry& entry = entries_[i];
      if (!entry.file.record) continue;
      if (!entry.image) entry.image = read_directory_image(map_, entry.file).front();
      job.reason = check_fresh(*entry.file.record, job, match);
    }
  } catch (const Failure& failure) {
    job.reason = failure.what();
    match.entries.clear();
  }
  job.is_prebuilt = !match.entries.empty();
  if (job.is_prebuilt) return match;
  if (is_always_compiled(job.target)) {
    job.reason = "host images are never prebuilt";
  } else if (spec_.prebuilt.directory.empty()) {
    job.reason = "there is no prebuilt directory";
  } else if (spec_.prebuilt.mode == PrebuiltMode::kSource) {
    job.reason = "the mode is source";
  }
  return match;
}

/// Returns the reason why the image may be used. Throws if it is stale.
std::string PrebuiltImages::check_fresh(const ImageRecord& record, const ImageJob& job,
                                        PrebuiltMatch& match) const {
  const Recipe recipe = job.recipe();
  const bool has_input = spec_.has_input();
  const Freshness freshness = check_freshness(
      record, {.recipe = &recipe,
               .compare_settings = has_input && spec_.prebuilt.settings_are_complete,
               .generated_files_exist = has_input && spec_.prebuilt.generated_files_exist});
  match.warning = miscompilation_warning(record);
  if (!has_input && freshness.sources_are_absent)
    return "its sources are not here, so its freshness is unknown";
  for (const RecordedFile& file : freshness.checked_files) match.inputs.push_back(file.path);
  if (!freshness.changes.empty())
    fail(Fault::kFailed, "the prebuilt image is stale: ", join(freshness.changes, ", "));
  if (has_input) match.sources = freshness.checked_files;
  return std::string(kFreshReason);
}

void PrebuiltImages::take(const ImageJob& job, const PrebuiltMatch& match,
                          const fs::path& directory, Manifest& manifest) const {
  for (const size_t i : match.entries) {
    const Entry& entry = entries_[i];
    ImageRecord taken = record(job, entry);
    const SharedBytes bytes = entry.image->read_bytes();
    constexpr size_t kMaxOriginLength = 40;  // The origin is there for the errors of `devbin pack`.
    const std::string origin = entry.file.path.filename().string().substr(0, kMaxOriginLength);
    taken.file = concat(kTakenDirectory, manifest.images.size(), '-', harmless_file_name(origin),
                        '/', image_file_name(entry.target));
    taken.hash = content_hash(bytes.view);
    if (entry.file.record) {
      // `devbin pack` reads the types of C kernels from these. The plan has given any warning
      // about the image's generator.
      taken.inputs.sources = match.sources;
      taken.flags = entry.file.record->flags;
      taken.generator = kGeneratorRevision;
    }
    write_file_if_changed(directory / taken.file, bytes.view);
    manifest.images.push_back(std::move(taken));
  }
}

ImageRecord PrebuiltImages::record(const ImageJob& job, const Entry& entry) const {
  ImageRecord record = job.record();
  // A module with sources states its exclusions and attributes itself, so the manifest's are
  // ignored.
  const bool uses_manifest = entry.file.record && !spec_.has_input();
  const Attributes& own = uses_manifest ? entry.file.record->attributes : entry.image->attributes;
  record.attributes.insert(record.attributes.begin(), own.begin(), own.end());
  const std::string excludes =
      uses_manifest ? entry.file.record->excludes : examine(*entry.image).rule.excludes;
  record.metadata = entry.file.record ? entry.file.record->metadata
                                      : metadata_of_kernels(examine(*entry.image).kernels);
  if (!excludes.empty()) record.excludes += (record.excludes.empty() ? "" : " ") + excludes;
  return record;
}

}  // namespace devbin
