#include "build_tools/cli/scanned_file.h"

#include <algorithm>
#include <array>
#include <set>

#include "build_tools/manifest/image_directory.h"
#include "support/report.h"

namespace devbin {

void ScannedFile::declare(Flags& flags) {
  flags.option("file", path,
               "A pack, an image, a container, a host file, or a directory from 'devbin build'",
               {.value_name = "FILE", .required = true});
  flags.option("--module", modules, "Only this module, or this variant of it; may be repeated",
               {.value_name = "MODULE[@VARIANT]"});
}

void ScannedFile::scan(const TargetMap& map, const VisitImage& visit) const {
  std::error_code ignored;  // scan_file() reports a path that cannot be read.
  const auto scan_path = fs::is_directory(path, ignored) ? scan_image_directory : scan_file;
  if (modules.empty()) return scan_path(map, path, visit);
  std::set<std::string> present;
  scan_path(map, path, [&](DeviceImage image) {
    const std::array names{image.module, qualified_module(image)};
    present.insert(names.begin(), names.end());
    if (std::ranges::find_first_of(modules, names) != modules.end()) visit(std::move(image));
  });
  for (const std::string& module : modules) {
    if (present.contains(module)) continue;
    const std::vector<std::string> known(present.begin(), present.end());
    fail(Fault::kNotFound, path, " has no module '", module, "'",
         printable(suggest_closest(module, known)), " ('devbin inspect --list' names them)");
  }
}

void ScannedFile::scan_some(const TargetMap& map, const VisitImage& visit) const {
  bool found = false;
  scan(map, [&](DeviceImage image) {
    found = true;
    visit(std::move(image));
  });
  if (!found) {
    fail(Fault::kNoMatch, path,
         " holds no device images; is it the file that they are linked into?");
  }
}

}  // namespace devbin
