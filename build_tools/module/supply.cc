#include "build_tools/module/supply.h"

#include <algorithm>

#include "build_tools/compile/job_record.h"
#include "build_tools/manifest/freshness.h"
#include "support/error.h"

namespace devbin {
namespace {

Target known_target(const TargetMap& map, const std::string& name) {
  if (const std::optional<Target> target = map.find_target(name)) return *target;
  fail(Fault::kBadInput, "it is for the unknown target '", name,
       "'; name the map that has it in DEVBIN_TARGET_MAP");
}

}  // namespace

bool is_always_compiled(const Target& target) { return target.format == "host"; }

Supply::Supply(const TargetMap& map, const Call& call, CallStage stage)
    : map_(map), call_(call), stage_(stage) {
  for (const DirectoryImage& file : call.named_images) add_file(file, true);
  if (call.mode != "source" && fs::exists(call.prebuilt_directory)) add_directory();
}

void Supply::add_directory() {
  ImageDirectory listing = list_image_directory(map_, call_.prebuilt_directory);
  substitutions_ = std::move(listing.substitutions);
  listing_inputs_.push_back(call_.prebuilt_directory);
  for (const DirectoryImage& file : listing.images) {
    for (const fs::path& directory : {call_.prebuilt_directory, file.path.parent_path()}) {
      if (fs::exists(directory / kManifestName))
        listing_inputs_.push_back(directory / kManifestName);
    }
    if (!file.record) {
      add_file(file, false);
    } else {
      const auto find = [&] { return known_target(map_, file.record->target); };
      images_.push_back({file, about(file.path.string(), find), file.variant});
    }
  }
  std::erase_if(images_, [](const SuppliedImage& image) {
    return !image.is_named && is_always_compiled(image.target);
  });
}

void Supply::add_file(const DirectoryImage& file, bool is_named) {
  listing_inputs_.push_back(file.path);
  for (const FoundImage& found : read_directory_image(map_, file)) {
    // These names become directories and build rules, and a pack may hold any text as either.
    about(file.path.string(), [&] {
      if (!found.variant.empty() && file.variant.empty()) check_variant_name(found.variant);
      known_target(map_, found.target.name);
    });
    images_.push_back(
        {file, found.target, file.variant.empty() ? found.variant : file.variant, is_named, found});
  }
}

bool Supply::has(const Target& target) const {
  return std::ranges::count(images_, target, &SuppliedImage::target) > 0;
}

std::optional<std::vector<Target>> Supply::targets_for(const Request& request,
                                                       std::vector<std::string>& notes) const {
  const std::string& name = request.target.name;
  if (has(request.target)) {
    if (!request.members.empty()) notes.push_back(concat(request.selector, " -> ", name));
    return std::vector{request.target};
  }
  const auto substitution = std::ranges::find(substitutions_, name, &Substitution::target);
  const bool is_recorded = substitution != substitutions_.end();
  if (is_recorded && substitution->replaced_by.empty()) {
    if (request.named || call_.spec.strict) return std::nullopt;
    notes.push_back(
        concat(name, " is skipped, as in the prebuilt directory: ", substitution->reason));
    return std::vector<Target>{};
  }

  std::vector<Request> stand_ins = request.members;
  if (stand_ins.empty() && is_recorded) {
    // Another name for the same GPU. A generic that is named outright has no stand-in.
    const std::optional<Target> renamed = map_.find_target(substitution->replaced_by[0]);
    if (renamed && has(*renamed) && map_.rule(request.target).generic.empty()) {
      stand_ins.push_back({*renamed});
    }
  }
  std::vector<Target> targets;
  std::vector<std::string> names;
  std::vector<std::string> skipped;
  for (const Request& stand_in : stand_ins) {
    const std::optional<std::vector<Target>> found = targets_for(stand_in, skipped);
    if (!found) return std::nullopt;
    for (const Target& target : *found) names.push_back(targets.emplace_back(target).name);
  }
  if (targets.empty()) return std::nullopt;
  notes.push_back(concat("the prebuilt directory has ", join(names, ", "), " in place of ", name));
  notes.insert(notes.end(), skipped.begin(), skipped.end());
  return targets;
}

Offer Supply::offer(const ImageJob& job) const {
  Offer offer;
  for (const SuppliedImage& image : images_) {
    if (image.target != job.target || image.variant != job.variant) continue;
    if (!offer.images.empty() && offer.images[0].is_named && !image.is_named) continue;
    offer.images.push_back(image);
    offer.inputs.push_back(image.file.path);
  }
  offer.verdict = offer.images.empty() ? concat(job.file().string(), " is missing")
                                       : "no manifest lists it, so its freshness is unknown";
  for (SuppliedImage& image : offer.images) {
    if (image.found) continue;
    try {
      image.found = read_directory_image(map_, image.file).front();
      offer.verdict = check_sources(*image.file.record, job, offer);
    } catch (const Failure& failure) {
      return {{}, failure.what(), std::move(offer.inputs)};
    }
  }
  return offer;
}

/// The verdict on an image that serves. Throws for a stale one.
std::string Supply::check_sources(const ImageRecord& record, const ImageJob& job,
                                  Offer& offer) const {
  const Recipe recipe = recipe_of(job);
  const Freshness freshness = check_freshness(
      record, {.recipe = &recipe,
               .compare_settings = call_.has_sources() && !call_.is_partial,
               .generated_files_exist = stage_.is_evaluated && call_.has_sources()});
  offer.warning = miscompilation_warning(record);
  if (!call_.has_sources() && freshness.sources_are_absent) {
    return "its sources are not here, so its freshness is unknown";
  }
  std::ranges::copy(freshness.checked_files, std::back_inserter(offer.inputs));
  if (!freshness.changes.empty()) {
    fail(Fault::kFailed, "the prebuilt image is stale: ", join(freshness.changes, ", "));
  }
  return "fresh";
}

}  // namespace devbin
