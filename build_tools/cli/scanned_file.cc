#include "build_tools/cli/scanned_file.h"

#include <algorithm>
#include <array>
#include <set>

#include "build_tools/formats/module_images.h"
#include "build_tools/manifest/image_directory.h"
#include "support/report.h"

namespace devbin {

void ScannedFiles::declare(Flags& flags) {
  flags.option("file", paths_, "Packs, images, containers, host files, wheels or directories",
               {.value_name = "PATH", .required = true});
  flags.option("--module", modules_, "Only this module, or this variant of it; may be repeated",
               {.value_name = "MODULE[@VARIANT]"});
}

std::string ScannedFiles::name() const { return paths_.size() == 1 ? paths_[0] : "the input"; }

void ScannedFiles::scan_all(const TargetMap& map, const VisitImage& visit) {
  inputs_ = find_input_paths(map, paths_);
  DistinctModules modules;
  for (const InputPath& input : inputs_) {
    const bool is_only_input = paths_.size() == 1 && input.path == paths_[0];
    const auto scan_path = input.is_module_directory ? scan_image_directory : scan_file;
    scan_path(map, input.path, [&](DeviceImage image) {
      if (!is_only_input) {
        if (image.origin.input.empty()) image.origin.input = input.path;
        modules.keep_apart(image);
      }
      visit(std::move(image));
    });
  }
}

void ScannedFiles::scan(const TargetMap& map, const VisitImage& visit) {
  if (modules_.empty()) return scan_all(map, visit);
  std::set<std::string> present;
  scan_all(map, [&](DeviceImage image) {
    const std::array names{image.module, qualified_module(image)};
    present.insert(names.begin(), names.end());
    if (std::ranges::find_first_of(modules_, names) != modules_.end()) visit(std::move(image));
  });
  for (const std::string& module : modules_) {
    if (present.contains(module)) continue;
    const std::vector<std::string> known(present.begin(), present.end());
    fail(Fault::kNotFound, name(), " has no module '", module, "'",
         printable(suggest_closest(module, known)), " ('devbin inspect --list' names them)");
  }
}

void ScannedFiles::scan_some(const TargetMap& map, const VisitImage& visit) {
  bool found = false;
  scan(map, [&](DeviceImage image) {
    found = true;
    visit(std::move(image));
  });
  if (!found) {
    fail(Fault::kNoMatch, name(),
         " holds no device images; is it the file that they are linked into?");
  }
}

}  // namespace devbin
