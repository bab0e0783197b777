#include "build_tools/pack/pack_inputs.h"

#include <algorithm>
#include <iterator>
#include <map>

#include "build_tools/formats/format.h"
#include "build_tools/formats/module_images.h"
#include "build_tools/formats/names.h"
#include "build_tools/manifest/freshness.h"
#include "build_tools/manifest/image_directory.h"
#include "build_tools/manifest/image_metadata.h"
#include "build_tools/pack/pack_writer.h"
#include "build_tools/pack/tree_names.h"
#include "runtime/pack/toc.h"
#include "support/error.h"
#include "support/mapped_file.h"
#include "support/process.h"
#include "support/progress.h"
#include "support/report.h"
#include "targets/selectors.h"

namespace devbin {
namespace {

/// MODULE[@VARIANT]. An omitted part is empty.
struct ModuleScope {
  std::string module;
  std::string variant;
};

/// Takes "MODULE[@VARIANT]" and the separator at `end` off the front of `argument`, if it has one.
ModuleScope take_module_scope(std::string_view& argument, size_t end) {
  if (end == std::string_view::npos) return {};
  const std::string_view text = argument.substr(0, end);
  const size_t at = text.find('@');
  if (text.empty() || at == 0 || text.ends_with('@')) {
    fail(Fault::kUsage, "'", argument, "' has an empty module or variant name");
  }
  argument.remove_prefix(end + 1);
  if (at == std::string_view::npos) return {std::string(text), ""};
  return {std::string(text.substr(0, at)), std::string(text.substr(at + 1))};
}

std::vector<DeviceImage*> images_in_scope(const ModuleScope& scope, std::span<DeviceImage> images) {
  std::vector<DeviceImage*> chosen;
  for (DeviceImage& image : images) {
    if ((scope.module.empty() || scope.module == image.module) &&
        (scope.variant.empty() || scope.variant == image.variant)) {
      chosen.push_back(&image);
    }
  }
  if (!chosen.empty()) return chosen;
  std::vector<std::string> known;
  for (const DeviceImage& image : images) known.push_back(qualified_module(image));
  const std::string name = qualified_module(DeviceImage{scope.module, scope.variant});
  fail(Fault::kUsage, "no input has the module '", name, "'", suggest_closest(name, known));
}

void add_excluded_device(DeviceImage& image, std::string_view device) {
  std::string& list = image.rule.excludes;
  if (std::ranges::count(split(list, " "), device) > 0) return;
  list += concat(list.empty() ? "" : " ", device);
}

void set_image_attribute(DeviceImage& image, std::string_view key, std::string_view value) {
  std::erase_if(image.attributes, [key](const auto& attribute) { return attribute.first == key; });
  image.attributes.emplace_back(key, value);
}

struct PackInputFile {
  ModuleScope scope;
  DirectoryImage file;
  fs::path tree;          ///< The directory, with --tree.
  fs::path name_in_tree;  ///< As in TreeImage.
};

/// An earlier output among a directory's images is skipped. A pack that is named explicitly may be
/// rewritten in place; any other input would be lost.
bool is_earlier_output(const fs::path& input, const fs::path& output) {
  std::error_code ignored;
  if (!fs::equivalent(input, output, ignored)) return false;
  if (starts_with_pack(MappedFile(input).bytes())) return true;
  fail(Fault::kUsage, "the output '", output.string(),
       "' is an input, and is not a pack; name another");
}

void list_pack_input(const TargetMap& map, std::string_view argument, const fs::path& output,
                     bool as_tree, std::vector<PackInputFile>& files) {
  std::error_code ignored;  // What cannot be examined is reported when it is read.
  ModuleScope scope;
  if (!fs::exists(argument, ignored)) scope = take_module_scope(argument, argument.find('='));
  const fs::path path = argument;
  if (!fs::is_directory(path, ignored)) {
    is_earlier_output(path, output);
    files.push_back({scope, {.path = path}});
    return;
  }

  std::vector<TreeImage> images;
  if (as_tree) {
    images = list_image_tree(map, path);
  } else {
    if (scope.module.empty()) scope.module = module_name_of_directory(path);
    for (DirectoryImage& image : list_image_directory(map, path).images) {
      images.push_back({std::move(image)});
    }
  }
  is_earlier_output(path / kManifestName, output);
  for (const auto& [image, name] : images) {
    if (!image.record) continue;
    is_earlier_output(image.path.parent_path() / kManifestName, output);
    for (const auto* inputs : {&image.record->inputs.sources, &image.record->inputs.headers}) {
      for (const RecordedFile& input : *inputs) is_earlier_output(input.path, output);
    }
  }
  std::erase_if(images,
                [&](const TreeImage& each) { return is_earlier_output(each.image.path, output); });
  // A module that supports none of the requested targets has a manifest with no images.
  if (images.empty() && !fs::exists(path / kManifestName)) {
    fail(Fault::kBadInput, "the directory '", argument,
         "' holds no image; run `devbin build` first");
  }
  for (auto& [image, name] : images) {
    if (!scope.variant.empty() && !image.variant.empty()) {
      fail(Fault::kUsage, "the directory '", argument, "' has variants of its own; leave out '@",
           scope.variant, "'");
    }
    files.push_back({{scope.module, scope.variant + image.variant},
                     std::move(image),
                     as_tree ? path : "",
                     name});
  }
}

void prepare_for_pack(const PackInputFile& input, DeviceImage& image) {
  image = examine_if_present(std::move(image));
  if (const std::string& rejection = image.rejection(); !rejection.empty()) {
    const std::string subject = image.origin.file + ": ";
    fail(Fault::kBadInput, rejection.starts_with(subject) ? "" : subject, rejection);
  }
  if (!input.scope.module.empty()) image.module = input.scope.module;
  if (!input.scope.variant.empty()) image.variant = input.scope.variant;
  if (const auto& record = input.file.record) {
    add_recorded_facts(*record, image.kernels);
    for (const auto device : split(record->excludes, " ")) add_excluded_device(image, device);
    for (const auto& [key, value] : recorded_attributes(*record))
      set_image_attribute(image, key, value);
  }
  // A bare image is mapped again for each read: a process may hold only some 65,000 mappings.
  if (image.size == image.stored_size && image.size == fs::file_size(input.file.path)) {
    image.read_bytes = [path = image.origin.file] {
      const auto file = std::make_shared<MappedFile>(path);
      return SharedBytes{file->bytes(), file};
    };
  }
}

void check_is_fresh(const fs::path& image, const ImageRecord& record) {
  const Freshness freshness = check_freshness(record);
  if (const std::string warning = miscompilation_warning(record); !warning.empty())
    report_warning(warning);
  if (freshness.changes.empty()) return;
  if (freshness.sources_are_absent) {  // Images may be shipped without their sources.
    report_note(
        concat("the sources of '", image.string(), "' are not here, so its freshness is unknown"));
    return;
  }
  fail(Fault::kFailed, "'", image.string(), "' is stale: ", join(freshness.changes, ", "),
       "; build it again with `devbin build`; in CMake, configure again or build the target "
       "<name>-update-prebuilt");
}

std::string module_of_tree_file(const TargetMap& map, const PackInputFile& input,
                                std::span<const DeviceImage> images) {
  const std::string& prefix = input.scope.module;
  const std::string name = module_name_in_tree(map, input.name_in_tree, images);
  if (name.empty() && prefix.empty()) return module_name_of_directory(input.tree);
  return harmless_module_name(concat(prefix, prefix.empty() || name.empty() ? "" : ".", name));
}

std::vector<DeviceImage> read_pack_input(const TargetMap& map, PackInputFile& input) {
  if (input.file.record) {
    check_recorded_bytes(map, input.file);
    check_is_fresh(input.file.path, *input.file.record);
  }
  std::vector<DeviceImage> images =
      packable_images(map, input.file.path, !input.scope.module.empty() || !input.tree.empty());
  if (images.empty()) {
    fail(Fault::kBadInput, "'", input.file.path.string(), "' holds no GPU image; leave it out");
  }
  // The modules of a pack in a tree keep their names.
  if (!input.tree.empty()) {
    input.scope.module =
        images.front().origin.has_module_name ? "" : module_of_tree_file(map, input, images);
  }
  // This releases the mapping of a bare image. The images of a container are spread over threads.
  if (images.size() == 1) prepare_for_pack(input, images.front());
  return images;
}

/// Whether the inputs look like a tree: directories or files are named for their targets, or the
/// files of a directory have different kernels for one target.
bool looks_like_tree(const TargetMap& map, std::span<const PackInputFile> files,
                     std::span<const std::vector<DeviceImage>> by_file) {
  std::map<std::string, std::string> module_by_tree_name;
  std::map<std::pair<fs::path, std::string>, std::string> kernel_by_target;
  for (size_t i = 0; i < files.size(); ++i) {
    const DirectoryImage& file = files[i].file;
    const DeviceImage& image = by_file[i].front();
    if (file.record || by_file[i].size() > 1 || image.origin.has_module_name) continue;
    if (parse_label(map, file.variant)) return true;
    if (files[i].scope.module.empty()) {
      const std::string name = module_name_in_tree(map, file.path.stem(), by_file[i]);
      if (module_by_tree_name.try_emplace(name, image.module).first->second != image.module &&
          !name.empty() && !map.target_of_file_name(file.path.filename().native())) {
        return true;
      }
    } else if (!image.kernels.empty()) {
      const std::string& kernel = image.kernels.front().info.name;
      const std::pair key(file.path.parent_path(),
                          qualified_module(image) + ' ' + image.target.name);
      if (kernel_by_target.try_emplace(key, kernel).first->second != kernel) return true;
    }
  }
  return false;
}

bool is_copy_of(const DeviceImage& first, const DeviceImage& second) {
  if (image_identity(first) != image_identity(second)) return false;
  for (const auto& [key, value] : second.attributes) {
    const auto same = std::ranges::find(first.attributes, key, &Attributes::value_type::first);
    if (same != first.attributes.end() && same->second != value) return false;
  }
  const SharedBytes ours = first.read_bytes();
  const SharedBytes theirs = second.read_bytes();
  if (ours.view == theirs.view) return true;
  const ImageFormat* format = find_device_format(ours.view);
  return format != nullptr && format->is_equivalent != nullptr &&
         format->is_equivalent(ours.view, theirs.view);
}

/// A directory may hold an image both bare and in a container, of which only one has the manifest's
/// exclusions and attributes.
std::vector<DeviceImage> merge_copies(std::vector<DeviceImage> images) {
  sort_pack_images(images);
  std::vector<DeviceImage> merged;
  for (DeviceImage& image : images) {
    if (merged.empty() || !is_copy_of(merged.back(), image)) {
      merged.push_back(std::move(image));
      continue;
    }
    DeviceImage& kept = merged.back();
    for (const auto device : split(image.rule.excludes, " ")) add_excluded_device(kept, device);
    for (const auto& [key, value] : image.attributes) set_image_attribute(kept, key, value);
  }
  return merged;
}

}  // namespace

std::vector<DeviceImage> gather_pack_images(const TargetMap& map,
                                            std::span<const std::string> arguments,
                                            const fs::path& output, uint32_t jobs, bool as_trees) {
  check_pack_image_count(arguments.size());
  std::vector<PackInputFile> files;
  for (const std::string& argument : arguments)
    list_pack_input(map, argument, output, as_trees, files);

  std::vector<std::vector<DeviceImage>> by_file(files.size());
  run_in_parallel(files.size(), jobs,
                  [&](size_t i) { by_file[i] = read_pack_input(map, files[i]); });

  if (!as_trees && looks_like_tree(map, files, by_file)) {
    report_note("to make a module for each path less its target, use 'devbin pack --tree DIR'");
  }

  std::vector<std::pair<const PackInputFile*, DeviceImage*>> contained;
  for (size_t i = 0; i < files.size(); ++i) {
    if (by_file[i].size() == 1) continue;
    for (DeviceImage& image : by_file[i]) contained.emplace_back(&files[i], &image);
  }
  Progress progress("reading images", contained.size());
  run_in_parallel(contained.size(), jobs, [&](size_t i) {
    prepare_for_pack(*contained[i].first, *contained[i].second);
    progress.advance(1);
  });

  std::vector<DeviceImage> images;
  for (auto& found : by_file) std::ranges::move(found, std::back_inserter(images));
  return merge_copies(std::move(images));
}

void apply_exclusion(const TargetMap& map, std::string_view argument,
                     std::span<DeviceImage> images) {
  const ModuleScope scope = take_module_scope(argument, argument.find('='));
  const std::vector<DeviceImage*> chosen = images_in_scope(scope, images);
  const std::vector<DeviceModel> devices = expand_devices(map, argument);
  if (devices.empty()) {
    fail(Fault::kUsage, "--excludes names no GPU; list some, like 'sm_103 gfx1103'");
  }
  for (const DeviceModel& device : devices) {
    for (DeviceImage* image : chosen) {
      if (may_run_on(map, image->rule, device)) add_excluded_device(*image, device.text());
    }
  }
}

void apply_attribute(std::string_view argument, std::span<DeviceImage> images) {
  const ModuleScope scope =
      take_module_scope(argument, argument.substr(0, argument.find('=')).find(':'));
  const size_t equals = argument.find('=');
  if (equals == 0 || equals == std::string_view::npos) {
    fail(Fault::kUsage, "the attribute '", argument, "' is not of the form KEY=VALUE");
  }
  for (DeviceImage* image : images_in_scope(scope, images)) {
    set_image_attribute(*image, argument.substr(0, equals), argument.substr(equals + 1));
  }
}

}  // namespace devbin
