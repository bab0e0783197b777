#include "build_tools/cli/run/run_pack.h"

#include <algorithm>

#include "build_tools/cli/build_flags.h"
#include "build_tools/manifest/image_metadata.h"
#include "build_tools/module/module_spec.h"
#include "build_tools/pack/pack_inputs.h"
#include "build_tools/pack/pack_writer.h"
#include "support/error.h"
#include "support/report.h"

namespace devbin {
namespace {

std::optional<SourceKind> kind_if_source(const std::string& input) {
  try {
    return source_kind(input);
  } catch (const Failure&) {
    return std::nullopt;
  }
}

RunPack pack_in_memory(std::vector<DeviceImage> images) {
  const TemporaryDirectory directory;
  write_pack(images, {.compression = Compression::kNone, .allow_different_params = true},
             directory.path() / "pack");
  return {read_file(directory.path() / "pack"), std::move(images)};
}

std::vector<Request> exact_requests(const std::vector<Request>& requests) {
  std::vector<Request> exact;
  for (const Request& request : requests) {
    if (request.named || request.members.empty()) exact.push_back(request);
    exact.insert(exact.end(), request.members.begin(), request.members.end());
  }
  return exact;
}

void keep_requested(std::vector<DeviceImage>& images, std::vector<Request> requests) {
  const std::vector<Request> exact = exact_requests(requests);
  requests.insert(requests.end(), exact.begin(), exact.end());
  std::vector<std::string> held;
  std::erase_if(images, [&](const DeviceImage& image) {
    if (!has_name(held, image.target.name)) held.push_back(image.target.name);
    return std::ranges::find(requests, image.target, &Request::target) == requests.end();
  });
  if (images.empty()) {
    fail(Fault::kNoMatch, "--target ", requests[0].selector, ": the input has only ",
         join(held, ", "));
  }
}

// The driver compiles PTX itself. AMD's assembly has to go through the assembler first.
fs::path build_through_isa(Toolchains& toolchains, ImageJob job, const fs::path& directory,
                           BuildOptions options) {
  options.emit = Emit::kIsa;
  const fs::path isa =
      directory / build_plan(toolchains, {{job}}, directory, options).manifest.images[0].file;
  if (source_kind(isa) == SourceKind::kPtx) {
    fs::path unlabelled = isa.parent_path() / (job.target.name + ".ptx");
    fs::rename(isa, unlabelled);
    return unlabelled;
  }
  options.emit = Emit::kImage;
  Settings settings;
  settings.add("SOURCES", isa);
  for (const SettingRow& row : setting_rows()) {
    if (row.kind == SettingRow::Kind::kNumber) job.settings.move_to(settings, row.keyword);
  }
  job.settings = settings;
  build_plan(toolchains, {{job}}, directory, options);
  return directory / job.file();
}

}  // namespace

bool needs_building(const std::vector<std::string>& inputs, const RunBuild& build) {
  const auto is_source = [](const std::string& input) { return kind_if_source(input).has_value(); };
  const auto is_ptx = [](const std::string& input) {
    return kind_if_source(input) == SourceKind::kPtx;
  };
  const bool asked = !build.form.empty() || build.spec != ModuleSpec{};
  if (!build.spec.common.has("PRODUCER") && !std::ranges::all_of(inputs, is_source)) {
    const std::string& other = *std::ranges::find_if_not(inputs, is_source);
    if (!asked &&
        std::ranges::all_of(inputs, [&](auto& each) { return is_ptx(each) || !is_source(each); })) {
      return false;
    }
    fail(
        Fault::kUsage, "'", other,
        "' is not a source, so it cannot be built; run it alone, with no --emit or build settings");
  }
  return asked || !std::ranges::all_of(inputs, is_ptx);
}

RunPack build_run_pack(const TargetMap& map, const std::vector<std::string>& sources,
                       RunBuild build, const std::vector<Request>& requests) {
  const TemporaryDirectory directory;
  if (build.toolchain.work_directory.empty())
    build.toolchain.work_directory = directory.path() / "work";
  add_positional_sources(sources, build.spec);
  Toolchains toolchains(map, build.toolchain);
  const BuildPlan plan =
      make_plan(map, build.spec, exact_requests(requests), compiler_support(toolchains));
  std::ranges::for_each(plan.notes, report_note);

  build.options.with_manifest = false;
  build.options.with_containers = build.form == "fatbin";
  std::vector<fs::path> files;
  Manifest built;
  if (build.form == "isa") {
    for (const ImageJob& job : plan.jobs)
      files.push_back(build_through_isa(toolchains, job, directory.path(), build.options));
  } else {
    built = build_plan(toolchains, plan, directory.path(), build.options).manifest;
    for (const ContainerRecord& container : built.containers)
      files.push_back(directory.path() / container.file);
    if (build.form == "fatbin" && files.empty())
      fail(Fault::kUsage, "these targets have no container; leave --emit fatbin out");
    for (const ImageRecord& image : built.images) {
      if (built.containers.empty()) files.push_back(directory.path() / image.file);
    }
  }
  if (files.empty()) fail(Fault::kNoMatch, "no image was built; pick another --target");

  std::vector<std::string> arguments;
  for (const fs::path& file : files) {
    const fs::path variant = file.lexically_relative(directory.path()).parent_path();
    arguments.push_back(
        concat("kernels", variant.empty() ? "" : "@", variant.string(), '=', file.string()));
  }
  std::vector<DeviceImage> images = gather_pack_images(map, arguments, {}, build.options.parallel);
  for (DeviceImage& image : images) {
    for (const ImageRecord& record : built.images) {
      if (record.target == image.target.name && record.variant == image.variant) {
        add_recorded_facts(record, image.kernels);
      }
    }
  }
  return pack_in_memory(std::move(images));
}

RunPack gather_run_pack(const TargetMap& map, const std::vector<std::string>& inputs,
                        const std::string& module, const std::vector<Request>& requests) {
  std::vector<std::string> arguments;
  arguments.reserve(inputs.size());
  for (const std::string& input : inputs)
    arguments.push_back(inputs.size() > 1 ? "kernels=" + input : input);
  std::vector<DeviceImage> images = gather_pack_images(map, arguments, {}, 0);
  const auto is_other = [&](const DeviceImage& image) {
    return image.module != module.substr(0, module.find('@'));
  };
  if (!std::ranges::all_of(images, is_other)) std::erase_if(images, is_other);
  if (!requests.empty()) keep_requested(images, requests);
  return pack_in_memory(std::move(images));
}

}  // namespace devbin
