#include "build_tools/commands/scanned_file.h"

#include <algorithm>
#include <array>
#include <set>

#include "build_tools/formats/printable.h"

namespace devbin {

void ScannedFile::declare(Flags& flags) {
  flags.option("file", path,
               "A pack, an image, a vendor's container, or a host executable, library or archive",
               {.value_name = "FILE", .required = true});
  flags.option("--module", modules, "Only this module, or this variant of it; may be repeated",
               {.value_name = "MODULE[@VARIANT]"});
}

void ScannedFile::scan(const TargetMap& map, const VisitImage& visit) const {
  if (modules.empty()) return scan_file(map, path, visit);
  std::set<std::string> present;
  scan_file(map, path, [&](FoundImage image) {
    const std::array names{image.module, image.qualified_module()};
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
  scan(map, [&](FoundImage image) {
    found = true;
    visit(std::move(image));
  });
  if (!found) {
    fail(Fault::kNoMatch, path,
         " holds no device images; is it the file that they are linked into?");
  }
}

}  // namespace devbin
