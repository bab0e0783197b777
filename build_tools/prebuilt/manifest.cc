#include "build_tools/prebuilt/manifest.h"

#include <set>

#include "build_tools/prebuilt/namesakes.h"
#include "build_tools/system/content_hash.h"
#include "build_tools/system/paths.h"
#include "targets/error.h"

namespace devbin {

ImageRecord record_inputs(const Recipe& recipe, const std::vector<fs::path>& headers) {
  ImageRecord record{.flags = recipe.flags};
  for (const fs::path& folder : recipe.include_folders) {
    record.include_folders.push_back(settled_path(folder));
  }
  std::set<fs::path> seen;
  for (const fs::path& source : recipe.sources) {
    record.sources.push_back({*seen.insert(settled_path(source)).first, file_hash(source)});
  }
  for (const fs::path& header : headers) {
    const auto [path, is_new] = seen.insert(settled_path(header));
    if (is_new) record.headers.push_back({*path, file_hash(header)});
  }
  record.namesakes = find_namesakes(record);
  return record;
}

std::optional<Manifest> read_manifest(const fs::path& folder) {
  const fs::path file = folder / kManifestName;
  if (!fs::exists(file)) return std::nullopt;
  const std::string json = read_file(file);
  return about(file.string(), [&] { return parse_manifest(json, folder); });
}

void write_manifest(const fs::path& folder, const Manifest& manifest) {
  write_file_if_changed(folder / kManifestName, format_manifest(manifest, folder));
}

}  // namespace devbin
