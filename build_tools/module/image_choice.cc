#include "build_tools/module/image_choice.h"

#include <algorithm>

#include "support/error.h"

namespace devbin {
namespace {

void add_once(std::vector<ChosenImage>& images, const ChosenImage& image) {
  const auto label = [](const ChosenImage& other) { return image_label(other.job); };
  if (std::ranges::count(images, label(image), label) == 0) images.push_back(image);
}

}  // namespace

std::string image_label(const ImageJob& job) {
  return concat(job.target.name, job.variant.empty() ? "" : "@", job.variant);
}

std::vector<std::string> group_by_verdict(const std::vector<ChosenImage>& images) {
  std::vector<std::string> verdicts;
  std::vector<std::vector<std::string>> labels;
  for (const ChosenImage& image : images) {
    const size_t group = std::ranges::find(verdicts, image.offer.verdict) - verdicts.begin();
    if (group == verdicts.size()) verdicts.push_back(image.offer.verdict);
    labels.resize(verdicts.size());
    labels[group].push_back(image_label(image.job));
  }
  for (size_t i = 0; i < verdicts.size(); ++i) {
    verdicts[i] = concat(join(labels[i], ", "), ": ", verdicts[i]);
  }
  return verdicts;
}

ImageChooser::ImageChooser(const TargetMap& map, const Call& call, CallStage stage,
                           std::string library)
    : map_(map), call_(call), library_(std::move(library)), supply_(map, call, stage) {}

ChosenImage ImageChooser::consider(const Target& target, const std::string& variant) const {
  ModuleSpec spec = call_.spec;
  // A ready image may be of a variant that the call does not declare.
  std::erase_if(spec.variants, [&](const VariantSettings& other) { return other.name != variant; });
  ChosenImage image{jobs_for_target(map_, spec, target).front()};
  image.job.variant = variant;
  image.offer = supply_.offer(image.job);
  if (!image.is_compiled()) return image;
  if (is_always_compiled(target)) {
    image.offer.verdict = "host images are never prebuilt";
  } else if (call_.prebuilt_directory.empty()) {
    image.offer.verdict = "there is no PREBUILT_DIR";
  } else if (call_.mode == "source") {
    image.offer.verdict = "the mode is source";
  }
  return image;
}

std::vector<ChosenImage> ImageChooser::consider_variants(const Target& target) const {
  std::vector<ChosenImage> images;
  images.reserve(call_.spec.variants.size());
  for (const VariantSettings& variant : call_.spec.variants) {
    images.push_back(consider(target, variant.name));
  }
  if (images.empty() && !call_.has_sources()) {
    for (const SuppliedImage& image : supply_.images()) {
      if (image.target == target) add_once(images, consider(target, image.variant));
    }
  }
  if (images.empty()) images.push_back(consider(target, ""));
  return images;
}

std::vector<ChosenImage> ImageChooser::unrequested_images(bool takes_all,
                                                          std::vector<std::string>& notes) const {
  std::vector<ChosenImage> images;
  for (const SuppliedImage& image : supply_.images()) {
    const Request request{image.target, image.target.name, true};
    if (image.is_named ||
        (takes_all && !fit_to_module(map_, call_.spec, {request}, notes).empty())) {
      add_once(images, consider(image.target, image.variant));
    }
  }
  return images;
}

void ImageChooser::reject_what_cannot_be_compiled(const std::vector<ChosenImage>& lacking) const {
  std::vector<ChosenImage> rejected;
  std::ranges::copy_if(lacking, std::back_inserter(rejected), [&](const ChosenImage& image) {
    return !call_.has_sources() ||
           (call_.mode == "prebuilt" && !is_always_compiled(image.job.target));
  });
  if (rejected.empty()) return;
  const std::string directory = call_.prebuilt_directory;
  std::string hint = "add the images, or take their targets out";
  if (!call_.has_sources()) {
    hint += "; the module has no SOURCES to build them from";
  } else if (directory.empty()) {
    hint = "add a PREBUILT_DIR, or set the mode (MODE or DEVBIN_MODE) to auto";
  } else {
    hint = concat("build the target ", library_, "-update-prebuilt; if the project does not ",
                  "configure, first set the mode (MODE or DEVBIN_MODE) to auto");
  }
  fail(Fault::kFailed, "prebuilt images are missing or stale",
       directory.empty() ? "" : concat(" in '", directory, "'"), ":\n  ",
       join(group_by_verdict(rejected), "\n  "), "\n", hint);
}

ImageChoice ImageChooser::choose_all(const std::vector<Request>& requests,
                                     Toolchains& toolchains) const {
  ImageChoice choice;
  std::vector<ChosenImage> lacking;
  const auto take_or_lack = [&](const ChosenImage& image) {
    add_once(image.is_compiled() ? lacking : choice.images, image);
  };
  std::ranges::for_each(unrequested_images(requests.empty(), choice.notes), take_or_lack);

  std::vector<Request> to_compile;
  for (const Request& request : fit_to_module(map_, call_.spec, requests, choice.notes)) {
    std::vector<ChosenImage> images;
    std::vector<std::string> notes;
    for (const auto& target :
         supply_.targets_for(request, notes).value_or(std::vector{request.target})) {
      std::ranges::move(consider_variants(target), std::back_inserter(images));
    }
    if (std::ranges::any_of(images, &ChosenImage::is_compiled)) {
      to_compile.push_back(request);
      std::erase_if(images, std::not_fn(&ChosenImage::is_compiled));
    } else {
      std::ranges::move(notes, std::back_inserter(choice.notes));
    }
    std::ranges::for_each(images, take_or_lack);
  }
  reject_what_cannot_be_compiled(lacking);
  if (to_compile.empty()) return choice;

  Plan plan;
  try {
    plan = fit_to_toolchain(map_, call_.spec, to_compile, toolchains);
  } catch (const Failure& failure) {
    if (call_.prebuilt_directory.empty() || call_.mode == "source") throw;
    fail(failure.fault(), failure.what(), "\nand '", call_.prebuilt_directory.string(),
         "' does not spare the compiler:\n  ", join(group_by_verdict(lacking), "\n  "));
  }
  std::ranges::move(plan.notes, std::back_inserter(choice.notes));
  for (const ImageJob& job : plan.jobs) add_once(choice.images, consider(job.target, job.variant));
  return choice;
}

ChosenImage ImageChooser::choose_one(const Target& target, const std::string& variant) const {
  ChosenImage image = consider(target, variant);
  if (image.is_compiled()) reject_what_cannot_be_compiled({image});
  return image;
}

}  // namespace devbin
